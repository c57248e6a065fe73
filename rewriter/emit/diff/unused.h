// nvcc warns of a declaration with internal linkage that a build leaves unused, and -Werror then stops that build.
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// nvcc and GCC take it in every dialect.
inline constexpr const char* kMaybeUnused = "[[maybe_unused]] ";

bool is_in_unnamed_namespace(const ParsedKernel& kernel);

// An added declaration, which may start with comments, marked if it needs that.
std::string allowed_unused(std::string declaration, bool is_in_unnamed_namespace);

// For an edit in place: marks the user's functions that the kernel no longer calls.
std::vector<Edit> marks_of_abandoned_functions(const Variant& variant);

}  // namespace autotune::rewriter

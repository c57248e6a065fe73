// What a guarded diff needs for a kernel that is an explicit specialisation.
#pragma once

#include <optional>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

// Nothing for any other kernel, and for one that cannot be copied. The cause of that goes into `definition`.
std::optional<Specialization> describe_specialization(const Unit& unit, const SourceOptions& options,
                                                      const clang::FunctionDecl& kernel, Definition& definition);

}  // namespace autotune::rewriter

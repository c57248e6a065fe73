// A variant as the text of a kernel, and as changes to the user's files.
#pragma once

#include <string>

#include "rewriter/emit/diff/recording.h"
#include "rewriter/rewriter.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The slice, with the variant in the kernel's place and under its name, and `addition` right after it.
std::string print_slice(const Variant& variant, const std::string& addition = {});

// Why the variant cannot replace the kernel where it stands, or nothing.
std::string in_place_obstacle(const Variant& variant);
// Whether an edit in place could stop another build, which a guarded diff would let run the original.
bool is_safer_guarded(const Variant& variant);

// These refuse what they cannot write.
Patch in_place_patch(Variant variant, Helpers helpers, Recording recording);
Patch guarded_patch(Variant variant, Helpers helpers, Recording recording);

}  // namespace autotune::rewriter

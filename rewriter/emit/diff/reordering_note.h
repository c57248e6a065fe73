#pragma once

#include <optional>

#include "rewriter/reordering.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// If the variant reorders, its body gets a comment that says so. That has as many lines with errors as without, so the
// code that was measured is the code of the diff.
void note_reordering(Variant& variant, const std::optional<SumErrors>& errors);

}  // namespace autotune::rewriter

#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// For a step that gives independent threads a block of its own choice, in a variant whose block is not fixed. Each
// thread then counts as a block, so the kernel may know only its position in the grid. Refuses.
void take_any_block(Variant& variant, const NodePtr& body);

}  // namespace autotune::rewriter

// Brings the thread's position out of small functions such as `int global_id()`, so that merging can replace it.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Replaces each call of a function that has no parameters and only returns arithmetic on threadIdx and its like.
NodePtr inline_position_helpers(const NodePtr& body);

}  // namespace autotune::rewriter

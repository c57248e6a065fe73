#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// The node whose text this one prints as: itself, or the first under it that is not implicit.
inline const Node& spelled(const NodePtr& node) { return node->implicit ? spelled((*node)[0]) : *node; }

}  // namespace autotune::rewriter

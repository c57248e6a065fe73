// Which private variables some code may read before anything has given them a value.
#pragma once

#include <functional>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// `asked` gives the part of a node whose reads count, or null. That part is taken to run before the rest of the node.
Variables unset_reads(const NodePtr& body, const std::function<NodePtr(const NodePtr&)>& asked);

}  // namespace autotune::rewriter

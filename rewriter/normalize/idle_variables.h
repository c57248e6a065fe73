// Compilers warn of a variable that served only an address which is now computed elsewhere.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Of each variable that `original` reads and `body` does not, the declaration goes, or else it is marked as used. Those
// of the function's parameters lose their stores.
NodePtr without_idle_variables(const NodePtr& body, const NodePtr& original,
                               const std::vector<VariablePtr>& parameters = {});

}  // namespace autotune::rewriter

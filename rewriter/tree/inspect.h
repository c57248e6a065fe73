// Looking at a tree, for tests and for debugging.
#pragma once

#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// One node a line, indented by its depth:
//
//   assign = : float, line 3
//     subscript : float
//       load : float* (implicit)
std::string dump(const NodePtr& tree);

// The first thing that is wrong with `body` as the function's, or with a function that it calls. Empty if nothing is.
std::string find_defect(const Function& function, const NodePtr& body);

}  // namespace autotune::rewriter

// Writing an array's dimension again, further down the function.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Whether a variable that is declared after the array takes a name that `extent` uses.
bool is_extent_hidden(const NodePtr& body, const Variable& array, const NodePtr& extent);

}  // namespace autotune::rewriter

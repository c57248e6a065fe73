// Writing an array's dimension again, further down the function.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Whether a declaration after the array's takes a name that `extent` uses.
bool is_extent_hidden(const NodePtr& body, const Variable& array, const NodePtr& extent);

// Whether a directive between the array's declaration and `use` may give `extent` another value.
bool is_extent_redefined(const Function& function, const Variable& array, const NodePtr& extent, const Line& use);

}  // namespace autotune::rewriter

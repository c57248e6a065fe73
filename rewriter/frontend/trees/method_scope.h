// Whether a method's text would mean the same outside its class.
#pragma once

#include "rewriter/frontend/parse/clang.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// True if all that it takes from a class is public, and reached through an object: no static member, type or template
// parameter that only the class's scope finds. `body` is its tree, which must show every use of `this`.
bool can_leave_class(const clang::CXXMethodDecl& method, const NodePtr& body, const Variable& self);

}  // namespace autotune::rewriter

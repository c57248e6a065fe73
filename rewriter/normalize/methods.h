// Spells out the object that a method's text leaves unsaid, so that a variable can take its place.
//
//   position += next();   ->   (*this).position += (*this).next();
#pragma once

#include "rewriter/analysis/names.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// The body, in which `this` is used as a reference parameter is. Null if it is used as a pointer, or inside a macro.
// Any other function's body is as it was.
NodePtr with_explicit_object(const Function& function);

// Those that the body finds in its own object.
Names own_member_names(const Function& function);

}  // namespace autotune::rewriter

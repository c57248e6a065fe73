// A step may put a copy in the place of a const object, or a value in the place of a variable. A call that takes it
// must still go to the same function.
#pragma once

#include <string>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// The type to which an argument of the parsed call must be cast, once it has become `now`. Empty if it needs no cast.
std::string type_for_overload(const Node& call, std::size_t index, const NodePtr& now);

}  // namespace autotune::rewriter

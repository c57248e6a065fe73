// Gives a function's statements one way out, so that they can stand in another function.
//
//   if (x < 0) return 0;      ->   if (x < 0) { result = 0; }
//   return root(x);                else { result = root(x); }
#pragma once

#include <functional>
#include <optional>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// `in_place_of` gives the statement that stands for a return. Nothing if a return is in a loop or a switch, or if both
// sides of a branch that has one may go on.
std::optional<Nodes> without_returns(const Nodes& statements, const std::function<NodePtr(const Node&)>& in_place_of);

}  // namespace autotune::rewriter

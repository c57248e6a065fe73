// Whether threads take the same way through a statement.
#pragma once

#include <functional>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

enum class Among { kWarp, kBlock };

// For a branch, a loop, or an operator that may skip an operand, among the threads that get to it together.
bool goes_one_way(const Variant& variant, const Node& node, Among among);
// The same for any statement. A block or an expression has only one way.
bool keeps_together(const Variant& variant, const Node& statement, Among among);

// The outermost statement that may part the threads on their way to one that matches. Returns are not counted.
NodePtr divergence_before(const Variant& variant, Among among, const std::function<bool(const Node&)>& matches);

}  // namespace autotune::rewriter

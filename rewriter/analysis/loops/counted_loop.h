// Loops that step one variable evenly towards a bound that does not change.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct CountedLoop {
  NodePtr counter;   // a kVariable
  NodePtr start;     // null if the loop's header does not set the counter, or sets more than it
  std::string test;  // <, <=, > or >=, with the counter on the left
  NodePtr bound;
  TypePtr test_type;  // in which counter and bound are compared
  int step = 1;       // or -1
  NodePtr body;       // without a while loop's final increment
  NodePtr stride;     // that `step` is the sign of. Null for one
};

// Any stride may be one that never reaches the bound, or wraps around.
enum class Stepping { kByOne, kByAnyStride };

// `for (...; i < n; ++i)` and `while (i < n) { ...; ++i; }`, however the comparison and the step are spelled.
std::optional<CountedLoop> as_counted_loop(const NodePtr& loop, Stepping stepping = Stepping::kByOne);

// The sign and the amount of `++i`, `i -= 1`, `i = i + n` and the like. The sign is 0 for anything else, and the amount
// null for one.
std::pair<int, NodePtr> step_of(const NodePtr& expression);

}  // namespace autotune::rewriter

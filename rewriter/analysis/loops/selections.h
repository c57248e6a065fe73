// The variables in which a loop keeps its best iteration, as in an argmax.
//
//   if (x[j] > best) { best = x[j]; at = j; }     `best` is the key, and `at` its companion
//
// A NaN never wins. Of equal terms, the first does or the last, and for floats that shows even without a companion:
// -0 equals +0.
#pragma once

#include <map>
#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct Selection {
  VariablePtr key;
  std::vector<VariablePtr> companions;
  bool takes_greater = true;
  bool takes_equal = false;

  struct Update {
    NodePtr condition;
    Nodes assignments;  // statements
  };
  std::map<const Node*, Update> updates;  // by the statement
};

// Those of which the iteration mentions key and companions nowhere else. All are among the candidates.
std::vector<Selection> selections_in(const NodePtr& iteration, const std::vector<VariablePtr>& candidates);

// Whether the code has `m = m > x ? m : x` or its like, which takes `x` if that is a NaN.
bool keeps_nans(const NodePtr& code, const Variable& variable);

}  // namespace autotune::rewriter

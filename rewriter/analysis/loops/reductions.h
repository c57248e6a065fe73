// The variables in which a loop only gathers a result: a sum, a minimum, a maximum or some bits.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

struct Reduction {
  enum class Operation { kSum, kXor, kAnd, kOr, kLeast, kMost };

  struct Term {
    NodePtr value;  // null for 1
    bool is_subtracted = false;
  };

  VariablePtr variable;
  Operation operation;
  // By the statement. A minimum's and a maximum's have none.
  std::map<const Node*, std::vector<Term>> updates;

  // Whether taking a term twice changes nothing.
  bool is_idempotent() const { return operation != Operation::kSum && operation != Operation::kXor; }
};

// The integers from outside `iteration` that it mentions only in statements which update them, all by one operation.
// Each ends the same for any order of its terms, if a sum wraps around.
std::vector<Reduction> integer_reductions(const NodePtr& iteration);

}  // namespace autotune::rewriter

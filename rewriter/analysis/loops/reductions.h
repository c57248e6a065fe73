// The variables in which a loop only gathers a result: a sum, a product, a minimum, a maximum or some bits.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewriter/analysis/loops/selections.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

struct Reduction {
  enum class Operation { kSum, kProduct, kXor, kAnd, kOr, kLeast, kMost };

  struct Term {
    NodePtr value;  // null for 1
    bool is_subtracted = false;
    NodePtr factor;  // of a call of fma
  };

  VariablePtr variable;
  Operation operation;
  // By the statement. A minimum's and a maximum's have none, nor does one that leaves them to a function.
  std::map<const Node*, std::vector<Term>> updates;

  // Whether taking a term twice changes nothing.
  bool is_idempotent() const {
    return operation != Operation::kSum && operation != Operation::kProduct && operation != Operation::kXor;
  }
};

// The variables from outside an iteration that it mentions only in statements which update them, all by one operation.
struct Reductions {
  // Each ends the same for any order of its terms, if a sum wraps around.
  std::vector<Reduction> integers;
  // A variable may be a small array or struct of floats. Those that are not idempotent round otherwise in another
  // order.
  std::vector<Reduction> floats;
  std::vector<Selection> selections;

  Variables variables() const;
  bool depends_on_order() const;
};

// `iteration` is the loop's body, or stands for it.
Reductions reductions_in(const NodePtr& iteration, const Node& loop);

// The object itself, or each of its elements and members, if all are floats of one size and they are few. Else none.
Nodes floats_in(const NodePtr& object);

// Refuses a variable that one iteration hands to the next, and says where the loop does more than gather in it.
[[noreturn]] void refuse_carried(const NodePtr& iteration, const Node& loop, const Variable& variable);

}  // namespace autotune::rewriter

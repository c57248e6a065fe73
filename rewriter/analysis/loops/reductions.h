// The variables in which a loop only gathers a result: a sum, a product, a minimum, a maximum or some bits.
#pragma once

#include <map>
#include <optional>
#include <set>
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
  };

  VariablePtr variable;
  Operation operation;
  // By the statement. A minimum's and a maximum's have none, nor does one of floats that is more than a chain of
  // operators.
  std::map<const Node*, std::vector<Term>> updates;

  // Of floats: those that an update may change, by their offset in bytes.
  std::set<std::int64_t> reached;

  // The variable's floats that an update may change. Others may hold an integer's bits, which no arithmetic must touch.
  Nodes numbers() const;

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

// `a[i] += a[j];` and its like, for any float in memory.
struct Merger {
  Reduction::Operation operation;
  NodePtr target;  // objects
  NodePtr source;
};
std::optional<Merger> as_merger(const Node& statement);

// The object itself, or each of its elements and members, if all are floats of one size and they are few. Else none.
Nodes floats_in(const NodePtr& object);

// Refuses a variable that one iteration hands to the next, and says where the loop does more than gather in it.
[[noreturn]] void refuse_carried(const NodePtr& iteration, const Node& loop, const Variable& variable);

}  // namespace autotune::rewriter

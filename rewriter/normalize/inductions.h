// A counted loop's body for the iteration `ahead` after the current one, in terms of what holds now.
//
//   sum += *p * b[k];      becomes   sum += *(p + ahead * n) * b[k + ahead];
//   p += n;
//
// An update may stand in a branch that goes the same way in every iteration.
#pragma once

#include <map>
#include <vector>

#include "rewriter/analysis/loops/counted_loop.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

Nodes comma_operands(const NodePtr& expression);

// Moves what a loop's header steps besides its counter to the end of its body.
NodePtr with_one_step(const NodePtr& loop, Stepping stepping = Stepping::kByOne);

class Inductions {
 public:
  enum class Counter { kMovesAhead, kStays };

  Inductions(const CountedLoop& loop, const VariablePtr& ahead, Counter counter = Counter::kMovesAhead);

  // Without the updates of the variables that each iteration changes by the same amount.
  const Nodes& body() const { return body_; }
  // What a node of the loop's body has become in it. Null for any other.
  NodePtr now(const Node& was) const { return now_.contains(&was) ? now_.at(&was) : nullptr; }

  struct Advance {
    NodePtr assignment;
    NodePtr guard;  // or null. Where it is false, the variable may have no value to read

    NodePtr statement() const;
  };
  // For each such variable, the counter first: what moves it on by some iterations.
  std::vector<Advance> advance(const NodePtr& iterations) const;

 private:
  struct Place {
    Nodes guards;  // of the branches around it
    NodePtr side;  // the innermost of those
  };
  struct Induction {
    NodePtr variable;
    std::string op;  // + or -
    NodePtr amount;  // null for one
    NodePtr update;  // null for the counter
    Place place;
  };

  void find_updates(const CountedLoop& loop, const Effects& inside, const NodePtr& statement, const Place& place);
  void find_update(const CountedLoop& loop, const Effects& inside, const NodePtr& statement, const NodePtr& node,
                   const Place& place);
  bool is_fixed(const NodePtr& expression, const CountedLoop& loop, const Effects& inside) const;
  static NodePtr scaled(const Induction& induction, const NodePtr& iterations);

  std::vector<Induction> inductions_;
  Nodes body_;
  std::map<const Node*, NodePtr> now_;
};

}  // namespace autotune::rewriter

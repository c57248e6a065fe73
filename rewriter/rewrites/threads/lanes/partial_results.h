// Reductions, of which each member of a team gathers its own part.
//
//   count += x[k] > 0;   ->   unsigned count_part = 0;                                    start
//                             count_part += unsigned(x[k] > 0);                           in each member's iterations
//                             for (offset...) count_part += __shfl_xor_sync(...);         end
//                             count += count_part;
//
// A part of a signed sum might overflow where the whole never does, so it is unsigned. A part of a float is in the
// variable itself, which only the leader does not clear. A selection notes its iteration, by which ties are settled.
#pragma once

#include <map>

#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/rewrites/threads/lanes/team.h"

namespace autotune::rewriter {

class PartialResults {
 public:
  PartialResults(Variant& variant, const Team& team, const Reductions& reductions);

  NodePtr start() const;
  // Statements with some of the updates, which `found` lists. A member runs its iterations in the order of `trip`.
  NodePtr with_parts(const NodePtr& statements, const Reductions& found, const NodePtr& trip) const;
  // All members then have the whole results.
  NodePtr end() const;

 private:
  Combination integer_combination(const Reduction& reduction) const;
  Combination selection_combination(const Selection& selection) const;

  Variant& variant_;
  const Team& team_;
  const Reductions& reductions_;
  std::map<VariablePtr, VariablePtr> added_;  // for an integer its part, and for a selection's key its iteration
};

}  // namespace autotune::rewriter

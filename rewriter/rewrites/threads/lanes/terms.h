// Splits an iteration into the work that needs no earlier iteration, and the work that must stay in order.
//
//   float d = x[k] - mean;   ->   free:     float d = x[k] - mean;  term = d;
//   sum += d * d;                 ordered:  sum += passed(term) * passed(term);
//
// A product that is added stays with its sum, so that the compiler can fuse the two as it does in the original.
#pragma once

#include <functional>

#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/normalize/numbered_loop.h"

namespace autotune::rewriter {

struct SplitIteration {
  Nodes terms;  // declarations of the variables that `free` sets for `ordered`
  Nodes free;
  Nodes ordered;
  std::vector<Reduction> reductions;  // that `free` updates, since their order does not matter
};

// `passed` gives a term's value as the ordered statements are to read it. Refuses.
SplitIteration split_iteration(Variant& variant, const NumberedLoop& loop,
                               const std::function<NodePtr(const VariablePtr& term)>& passed);

}  // namespace autotune::rewriter

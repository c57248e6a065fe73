// A loop in which a block reduces one float of each thread in shared memory.
//
//   for (int half = blockDim.x / 2; half > 0; half /= 2) {
//     if (t < half) sums[t] += sums[t + half];
//     __syncthreads();
//   }
//
// It is recognised by what it does, and not by its spelling: it is run for the fixed block, on sets of elements in the
// place of their values.
#pragma once

#include <vector>

#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct SharedTree {
  VariablePtr array;  // whose first element gets the result, from as many as the block has threads
  Reduction::Operation operation;
};

// One for each array, if the loop does nothing else, the whole block runs it, and nothing uses what it leaves in the
// other elements. Else it refuses.
std::vector<SharedTree> shared_trees(const Variant& variant, const NodePtr& loop);

// A cheap look, for proposals.
bool may_be_shared_tree(const NodePtr& loop);

}  // namespace autotune::rewriter

// Blocks whose threads work together only to fill shared memory, from data that the kernel never changes. Any block
// can repeat that for itself, and then do the rest for any of the original's threads.
//
//   int t = threadIdx.x;            a source
//   tile[t] = x[first + t];         a fill
//   __syncthreads();
//   for (...) sum += tile[k] * own;
#pragma once

#include <set>

#include "rewriter/tree/effects.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct Filling {
  // The statements that write shared memory. They have no other effect that the rest of the kernel sees.
  std::set<NodePtr> fills;
  // Those that declare or compute what the fills take from threadIdx.x. They can run twice.
  std::set<NodePtr> sources;
  // The variables of both that differ along x, apart from their own locals.
  Variables variables;
  // Those of them whose value passes from one statement to another.
  Variables passed_on;
};

// Of the variant's body, in which all barriers and stores are. Refuses if its threads work together in another way.
Filling find_filling(const Variant& variant);

}  // namespace autotune::rewriter

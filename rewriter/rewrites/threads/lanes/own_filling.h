// Lets a block fill all of its shared memory, though it does the rest for only some of the original's threads.
//
//   int t = threadIdx.x;      ->   int t = threadIdx.x;              which later stands for another thread
//   tile[t] = x[first + t];        int t_filling = filler;
//                                  tile[t_filling] = x[first + t_filling];
#pragma once

#include <set>

#include "rewriter/analysis/threads/filling.h"

namespace autotune::rewriter {

struct OwnFilling {
  NodePtr body;
  std::set<const Node*> fills;  // in it, which every real thread must run
};

// `body` has the filling's statements. `filler` takes the place of threadIdx.x in them.
OwnFilling with_own_filling(Variant& variant, const NodePtr& body, const Filling& filling, const VariablePtr& filler);

}  // namespace autotune::rewriter

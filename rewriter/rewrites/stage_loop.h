// Turns one loop into a loop over tiles, which a block's threads fill together. stage.cpp gets them all there.
#pragma once

#include <vector>

#include "rewriter/analysis/accesses.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// What is known at some statement about the threads for which the original would not have run it.
struct Activity {
  // A condition of the original's that varies along one axis of the launch at most.
  struct Term {
    NodePtr condition;
    unsigned axes = 0;
  };
  std::vector<Term> terms;

  Variables unset;    // that hold no meaningful value in those threads
  Variables exposed;  // that those threads go on to use

  // Null if there are no terms.
  NodePtr condition() const;
  // The statements, for the threads that are active.
  NodePtr masked(const Nodes& statements) const;
  // Whether this thread is inactive, or else the condition holds.
  NodePtr implies(const NodePtr& consequence) const;
};

// Whether an index is the same in all threads of the launch.
bool is_uniform(const Index& index);

// The axes of the launch along which an index varies, by its threads or its blocks.
unsigned launch_axes(const Index& index);

// The accesses that each iteration makes, and that other threads of the block make too or would make better.
std::vector<const Access*> stageable_accesses(const Analysis& analysis, int loop, const Dim3& block);

struct StagedLoop {
  NodePtr loop;
  int depth;  // of a tile, in iterations
};

// Refuses if nothing can be staged.
NodePtr tiled_loop(Variant& variant, const Analysis& analysis, const SteadyVariables& steady, const StagedLoop& staged,
                   const Activity& activity);

}  // namespace autotune::rewriter

// The threads that reach a staged loop only for its barriers.
#pragma once

#include <vector>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// What is known at some statement about the threads for which the original would not have run it.
struct Activity {
  // A condition of the original's, and the axes of the launch along which it varies.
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

}  // namespace autotune::rewriter

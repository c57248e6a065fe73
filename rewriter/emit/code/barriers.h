// Barriers, and votes: barriers that let a block's threads agree on a branch, as the whole condition of an `if` or a
// loop.
//
// Unlike the user's own __syncthreads_or, a vote may be held among several merged blocks at once: the code under it is
// right whenever the threads that take part together pass it.
#pragma once

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

inline NodePtr barrier() { return build::statement(build::call("__syncthreads", {}, bool_type(), kBarrier)); }

// The built-ins take an int, which would make 0.5f false.
inline NodePtr in_any_thread(const NodePtr& condition) {
  return build::call("__syncthreads_or", {build::converted(condition, bool_type())}, bool_type(), kBarrier);
}

inline NodePtr in_every_thread(const NodePtr& condition) {
  return build::call("__syncthreads_and", {build::converted(condition, bool_type())}, bool_type(), kBarrier);
}

inline bool is_vote(const Node& node) { return !node.parsed && (node.traits & kBarrier) && !node.children.empty(); }

inline bool is_unanimous_vote(const Node& vote) { return vote.text == "__syncthreads_and"; }

}  // namespace autotune::rewriter

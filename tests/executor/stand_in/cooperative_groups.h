// The part of cooperative groups that the rewriter understands: a block's barrier.
#pragma once

#include "cuda_runtime.h"

// NOLINTBEGIN(readability-identifier-naming): the toolkit's names
namespace cooperative_groups {

struct thread_block {
  static void sync() { __syncthreads(); }
};

inline thread_block this_thread_block() { return {}; }
inline void sync(const thread_block&) { thread_block::sync(); }

}  // namespace cooperative_groups
// NOLINTEND(readability-identifier-naming)

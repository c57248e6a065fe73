// Whether threads depend on each other, and whether code that the tree does not show may reach what they share.
#pragma once

#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Such as __syncthreads_count. The argument of a cooperative group's barrier is only the block's handle.
bool is_counting_barrier(const Node& node);
// A barrier that stands alone, and counts nothing.
bool is_barrier(const Node& statement);

// For steps after which other threads would take part in one. A vote that a step has added may count any.
void refuse_counting_barriers(const NodePtr& body);

// cub::BlockReduce's sum of one integer from each thread.
bool is_block_sum(const Node& node);

// The first __syncwarp or collective, here or in a called function. Unlike a shuffle it orders the lanes' accesses to
// memory.
NodePtr find_warp_barrier(const NodePtr& tree);

// Refuses threads that wait for each other in a way that only the hardware's scheduling ends.
void refuse_waiting(const NodePtr& body);

// The same, but for volatile accesses by which a warp's lanes pass values through shared memory, as in the tail of a
// reduction. Those only need the warp to stay whole.
void refuse_waiting_beyond_warps(const Variant& variant, const NodePtr& body);

// Also refuses threads that work together in any way. `consequence` ends a sentence on shared memory.
void refuse_dependent_threads(const NodePtr& body, const std::string& consequence);

// The first barrier or warp operation that some of the threads which it concerns may pass by, other than by a return
// from the kernel. In a called function, any that is under a condition or follows a return counts.
NodePtr find_skipped_meeting(const Variant& variant);
// The same for the warp operations in one of its statements, among the lanes that start that.
NodePtr find_skipped_exchange(const Variant& variant, const NodePtr& statement);

// A dynamic array, or one that is declared outside the kernel, can be reached by code that the tree does not show.
void refuse_unseen_users(const Variant& variant, const Variable& array);

}  // namespace autotune::rewriter

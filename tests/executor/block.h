#pragma once

#include "tests/executor/cuda/launch.h"

namespace autotune::testing {

// Runs the block's threads one at a time, each up to its next barrier or warp operation. This is as far from
// lockstep as a schedule can be, so a missing barrier changes the result in one of the two orders.
void run_block(const Launch& launch, uint3 index, bool reverse);

// The position of the `linear`th thread or block, with x running fastest.
uint3 position_in(dim3 size, size_t linear);

const Launch& latest_launch();

// Two accesses by different threads have an order only if they are in one block, and in different phases. Within
// a warp, different warp phases do too, and within a group of lanes different group phases.
struct Moment {
  unsigned block = 0;  // these two count from 1, through all launches
  unsigned phase = 0;  // a barrier starts the next
  unsigned thread = 0;
  unsigned warp_phase = 0;   // a __syncwarp() of the whole warp starts the next
  unsigned group = 0;        // the mask of the thread's latest __syncwarp()
  unsigned group_phase = 0;  // one of fewer lanes starts the next
};
Moment current_moment();

}  // namespace autotune::testing

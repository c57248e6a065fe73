// Gives a loop that counts in a short or a char an int, so that its indices are seen to step evenly.
//
//   for (short k = 0; k < n; ++k) sum += x[k];   ->   for (int k = 0; k < n; ++k) sum += x[k];
//
// Only where each use converts the counter anyway. A bound that the narrow counter cannot reach makes a loop that never
// ends, unless it jumps out or a signed counter meets an unsigned bound. Those loops stay.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// The tree itself if it has no such loop.
NodePtr with_wide_counters(const NodePtr& tree);

}  // namespace autotune::rewriter

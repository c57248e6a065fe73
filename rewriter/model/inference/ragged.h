// A smaller launch on the same buffers, whose sizes and grid are odd, so that a variant's edges and tails run.
#pragma once

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// The launch itself if it has nothing to shrink.
ModelLaunch ragged_launch(const ParsedKernel& kernel, ModelLaunch launch);

// That one keeps small numbers, which a variant may have fixed. This makes those odd that bound a loop, and keeps all
// else.
ModelLaunch with_odd_counts(const ParsedKernel& kernel, ModelLaunch launch);

}  // namespace autotune::rewriter

// Turns one loop into a loop over tiles, which a block's threads fill together. stage.cpp gets them all there.
#pragma once

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/analysis/steady.h"
#include "rewriter/rewrites/reuse/stage/activity.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct StagedLoop {
  NodePtr loop;
  int depth;  // of a tile, in iterations
};

// Refuses if nothing can be staged.
NodePtr tiled_loop(Variant& variant, const Analysis& analysis, const SteadyVariables& steady, const StagedLoop& staged,
                   const Activity& activity);

}  // namespace autotune::rewriter

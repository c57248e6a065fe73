// For proposing steps that need to know the block's shape.
#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// specialize(block,X,Y,Z), for the launch's block.
Step fixed_block_step(const ModelLaunch& launch);

// The steps, and that one unless the surveyed variant has it.
Recipe with_fixed_block(const Survey& survey, Recipe steps);

}  // namespace autotune::rewriter

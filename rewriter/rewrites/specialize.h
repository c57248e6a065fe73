// For proposing steps that need to know the block's shape.
#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// The steps, and specialize(block,X,Y,Z) for the launch's block unless the surveyed variant has it.
Recipe with_fixed_block(const Survey& survey, Recipe steps);

}  // namespace autotune::rewriter

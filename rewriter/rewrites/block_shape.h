// For proposals that need another block.
#pragma once

#include <vector>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// The steps that give the surveyed variant this block.
Recipe block_shape_steps(const Survey& survey, const Dim3& block);

// Steps for blocks with the same axes and whole warps along x, if `block` has less there.
std::vector<Recipe> wider_blocks(const Survey& survey, const Dim3& block);

}  // namespace autotune::rewriter

// The launches on which a recipe is likely to pay.
#pragma once

#include "rewriter/boundary.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// A cautious guess, for use without a GPU. It admits `launch` if that has arguments, and so is one that the user means.
Boundary modelled_boundary(const ParsedKernel& kernel, const ModelLaunch& launch, const Recipe& recipe);

}  // namespace autotune::rewriter

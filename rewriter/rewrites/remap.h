// For proposals that build on coalesced accesses.
#pragma once

#include <vector>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// The remaps that the model expects to gain, alone and with a block that suits them.
std::vector<Recipe> coalescing_steps(Survey& survey);

}  // namespace autotune::rewriter

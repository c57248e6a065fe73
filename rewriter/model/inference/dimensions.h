// The ways in which a launch can be smaller, on the same buffers. Such launches are only timed, so unlike a ragged one
// they may make threads race.
#pragma once

#include <vector>

#include "rewriter/boundary.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Each axis that has several blocks is in one at least. An argument that `rule` fixes is in none.
std::vector<Dimension> dimensions_of(const ParsedKernel& kernel, const ModelLaunch& launch, const LaunchRule& rule);

}  // namespace autotune::rewriter

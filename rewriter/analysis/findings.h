// What the static model finds wrong with a kernel, by line.
#pragma once

#include <vector>

#include "rewriter/analysis/traffic.h"
#include "rewriter/diagnostics.h"

namespace autotune::rewriter {

std::vector<Finding> find_faults(const Analysis& analysis, const ModelLaunch& launch);

}  // namespace autotune::rewriter

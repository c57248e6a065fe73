// What local-to-shared tells those who propose it.
#pragma once

#include <string>
#include <vector>

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// The local arrays, and structs that may hold one, of the kernel and its functions.
std::vector<VariablePtr> local_aggregates(const ParsedKernel& kernel);

// As a step names one of them.
std::string aggregate_name(const std::vector<VariablePtr>& all, const Variable& array);

}  // namespace autotune::rewriter

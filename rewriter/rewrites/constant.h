// The steps for __constant__ tables, for rewrites that pay only together with them.
#pragma once

#include <vector>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// For each table that lanes read at different addresses, the steps worth trying, the likelier first.
std::vector<std::vector<Step>> constant_steps(const Survey& survey);

}  // namespace autotune::rewriter

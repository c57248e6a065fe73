// A launch evaluates its settings before its arguments. The call that replaces it evaluates them in any order.
#pragma once

#include "rewriter/frontend/parse/clang.h"

namespace autotune::rewriter {

// Whether one of the two may change what the other reads. Objects count as different if their variables are.
bool depends_on_order(const clang::CUDAKernelCallExpr& launch);

}  // namespace autotune::rewriter

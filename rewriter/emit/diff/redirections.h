// Turns launch sites into calls of the host function.
//
//   Kernel<T><<<grid, block>>>(data)   ->   Kernel_launch<T>(grid, block, 0, 0, data)
//
// A macro that is given the kernel as an argument stays as it is for its other uses, and gets a copy:
//
//   #define RUN(k, data) k<<<4, 8>>>(data)
//   #define RUN_FOR_Kernel(k, data) k(4, 8, 0, 0, data)
//   RUN(Kernel, x)   ->   RUN_FOR_Kernel(Kernel_launch, x)
#pragma once

#include <string>
#include <vector>

#include "rewriter/emit/print/edits.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

std::vector<Edit> redirections(Variant& variant, const std::string& launcher);

}  // namespace autotune::rewriter

// Writes device functions out where they are called, for steps that must change a kernel as a whole.
//
//   float total = block_sum(tile, x * x);   ->   float block_sum_result;
//                                                {
//                                                  float value = x * x;
//                                                  ...
//                                                  block_sum_result = tile[0];
//                                                }
//                                                float total = block_sum_result;
//
// A function that only returns an expression becomes that expression. A method is written out on a variable.
#pragma once

#include <functional>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// A call stays if its function might mean something else in the kernel, or returns from inside a loop.
NodePtr inline_calls(Variant& variant, const NodePtr& body, const std::function<bool(const Function&)>& is_wanted);

}  // namespace autotune::rewriter

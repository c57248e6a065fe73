// Writes out the lambdas that a kernel declares and only calls, so that steps see the variables that those capture.
//
//   auto at = [&](int row) -> float& { return tile[row][x]; };   ->   tile[y][x] = in[i];
//   at(y) = in[i];
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Refuses if a call cannot be written out, or a variable that is captured by copy may change.
void write_out_lambdas(Variant& variant);

}  // namespace autotune::rewriter

// A merge gives each statement a loop over the copies, and each value an array. Where the order of memory accesses
// stays as it is, neighbours share one loop, and a value that lives within it is a scalar again:
//
//   int i[n];                              for (c...) {
//   for (c...) i[c] = first + c;      ->     const int i = first + c;
//   for (c...) out[i[c]] = 0;                out[i] = 0;
//                                          }
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

NodePtr with_fused_copies(const NodePtr& body);

}  // namespace autotune::rewriter

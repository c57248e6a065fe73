// Makes the twin against which a reordered variant's error is measured: the original, with those sums and products
// carried in two doubles, and rounded once when their loop ends.
//
//   for (int j = 0; j < n; ++j)   ->   double sum_precise[1][2] = {{sum}};
//     sum += x[j] * y[j];              for (int j = 0; j < n; ++j) precise_add(sum_precise[0], x[j], y[j]);
//                                      sum = precise_value(sum_precise[0]);
//
// An atomic cannot carry more than its element holds. So it works out what it has lost, and adds that to other memory.
// The result is only for printing, since its tree does not show what the helpers do.
#pragma once

#include <set>
#include <string>

#include "rewriter/tree/effects.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct ReorderedSums {
  std::set<std::string> loops;  // as steps name them
  std::set<std::string> trees;  // likewise
  bool has_atomics = false;
};

struct PreciseSums {
  Variables dependent;  // the parameters and symbols whose memory is computed from them
  bool corrects_atomics = false;
};

// Refuses.
PreciseSums carry_precisely(Variant& variant, const ReorderedSums& sums);

}  // namespace autotune::rewriter

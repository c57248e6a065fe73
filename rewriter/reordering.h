// What goes with a variant that adds or multiplies floats in another order than the original.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace autotune::rewriter {

// The largest errors against a precise twin, in units of the last place. See docs/reordering.md.
struct SumErrors {
  double original = 0;
  double tuned = 0;

  void include(const SumErrors& other) {
    original = std::max(original, other.original);
    tuned = std::max(tuned, other.tuned);
  }
};

// The memory whose values are computed from the reordered sums. All other must keep its bits.
struct DependentMemory {
  std::vector<std::size_t> parameters;  // by position: those that point to it
  std::vector<std::string> symbols;

  bool operator==(const DependentMemory&) const = default;
};

// Three integers of 64 bits in a twin with float atomics: the address and the size of some memory, and the distance
// from there to as much that starts as zeros. The twin adds to that what each atomic in the first has lost by rounding.
inline constexpr const char* kCorrectionsVariable = "cuda_autotune_corrections";

}  // namespace autotune::rewriter

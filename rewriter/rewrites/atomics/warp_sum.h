#pragma once

#include <string>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The name of a helper that takes the active lanes, an address and an operand. It is atomicAdd, but where all those
// lanes have one address they add their operands first, and one of them makes the atomic.
std::string warp_sum_helper(Variant& variant);

inline constexpr int kMostSumsAtOnce = 8;
// The same for several atomics at once. It takes addresses of one type, each followed by its operand.
std::string warp_sums_helper(Variant& variant);

}  // namespace autotune::rewriter

#pragma once

#include <string>

#include "rewriter/limits.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

// Checks of overlap grow with the square of the accesses, and each is one more level of `&&` for all that walks the
// tree.
inline void refuse_many_checks(std::size_t checks) {
  constexpr std::size_t kMostChecks = kMostNesting;
  if (checks > kMostChecks)
    refuse({}, "it would take more than " + std::to_string(kMostChecks) + " checks at run time");
}

}  // namespace autotune::rewriter

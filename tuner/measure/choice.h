#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tuner/measure/finalist.h"

namespace autotune::tuner {

// Positions among the finalists.
struct Choice {
  std::optional<std::size_t> winner;
  std::optional<std::size_t> in_place;  // beside a guarded winner, the best diff that leaves the launch alone
};

// The finalists have been timed, and are among the variants.
Choice choose(const std::vector<Finalist>& finalists, const std::vector<TriedVariant>& variants);

}  // namespace autotune::tuner

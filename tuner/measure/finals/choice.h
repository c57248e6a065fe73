#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tuner/measure/finals/finalist.h"

namespace autotune::tuner {

// Positions among the finalists.
struct Choice {
  static constexpr std::size_t kMostPassedOver = 2;

  std::optional<std::size_t> winner;
  std::optional<std::size_t> in_place;   // beside a guarded winner, the best diff that leaves the launch alone
  std::vector<std::size_t> passed_over;  // faster than the winner, but not by enough for their size; the fastest first
};

// The finalists have been timed, and are among the variants.
Choice choose(const std::vector<Finalist>& finalists, const std::vector<TriedVariant>& variants,
              std::optional<double> least_gain);

}  // namespace autotune::tuner

// Which variants go on to be confirmed, and which of those wins.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/statistics.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

// What a speed-up is worth to the user. Launches that the variant does not take gain nothing, and results that differ
// in their last bits must buy a clear gain over those that do not. So must a variant that takes only round sizes.
double worth(double speedup, const TriedVariant& variant, Match match);

// The variant's cost, raised by as much as its gain is worth less. Variants compete by this.
double standing(const TriedVariant& variant, const TriedVariant& original);

// The indices of the variants that look better than the original, variants[0], best first. Among near ties the
// shorter recipe comes first, so that steps which add nothing do not crowd it out, and then the one that was timed
// first. Those that would hold up the best come last.
std::vector<std::size_t> rank(const std::vector<TriedVariant>& variants);

// Whether building this one beside the best would keep the user waiting for seconds, as a fully unrolled kernel does.
bool holds_up(const TriedVariant& variant, const TriedVariant& best);

// The variant that adds launch bounds to this one and is about as fast, if one was timed. nvcc may use more registers
// than NVRTC did, and without bounds that can cost half the occupancy. So the best variant's twin is ranked second.
std::optional<std::size_t> bounded_twin(const std::vector<TriedVariant>& variants, std::size_t index);

struct Contender {
  runtime::Estimate speedup;
  std::size_t diff_lines = 0;
  double modelled_cost = 0;
  bool is_guarded = false;
};

// Times that differ by less are a tie, and a smaller speed-up is not worth any diff.
inline constexpr double kTie = 1.01;
inline constexpr double kLeastSpeedup = 1.02;

// The least speed-up that is worth such a diff by default.
double floor_for(std::size_t diff_lines, bool is_guarded);

// A win clears both the noise and its floor, or `least_gain` if that is given. A longer or guarded diff must beat the
// others by a margin that grows with its lines. Among ties the shortest diff wins, and then the lowest modelled cost.
std::optional<std::size_t> choose_winner(std::vector<Contender> contenders, std::optional<double> least_gain = {});

}  // namespace autotune::tuner

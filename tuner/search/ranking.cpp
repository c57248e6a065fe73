#include "tuner/search/ranking.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace autotune::tuner {
namespace {

constexpr double kModelledTie = 1.1;

// A second kernel must be kept in step with the first, and each line must be reviewed.
constexpr double kLeastForSecondKernel = 1.10;
constexpr double kMarginForSecondKernel = 1.02;
constexpr double kPriceOfLine = 0.0004;

// A screened time is confirmed later, so a small gain is worth following. Nothing checks the static model's word.
constexpr double kLeastScreenedGain = 1.01;
constexpr double kLeastModelledGain = 1.1;

constexpr double kSpareBuildSeconds = 3;

double price_of(std::size_t lines) { return 1 + kPriceOfLine * static_cast<double>(lines); }

}  // namespace

double worth(double speedup, const TriedVariant& variant, Match match) {
  constexpr double kPriceOfOtherBits = 1.25;
  constexpr double kPriceOfRoundSizes = 1.15;
  constexpr double kPriceOfOtherOrder = 1.05;  // the user has allowed it
  const double price = (match == Match::kFusedMultiplyAdd ? kPriceOfOtherBits
                        : match == Match::kReordered      ? kPriceOfOtherOrder
                                                          : 1) *
                       (variant.needs_round_sizes ? kPriceOfRoundSizes : 1);
  return speedup / (variant.coverage + (1 - variant.coverage) * speedup) / price;
}

double standing(const TriedVariant& variant, const TriedVariant& original) {
  if (variant.coverage == 1 && worth(1, variant, variant.match) == 1) return variant.cost();
  return original.cost() / worth(original.cost() / variant.cost(), variant, variant.match);
}

std::vector<std::size_t> rank(const std::vector<TriedVariant>& variants) {
  const TriedVariant& original = variants.front();
  const double least_gain = original.microseconds ? kLeastScreenedGain : kLeastModelledGain;
  const double tie = original.microseconds ? kTie : kModelledTie;
  const auto cost = [&](std::size_t index) { return standing(variants[index], original); };

  std::vector<std::size_t> ranked;
  for (std::size_t index = 1; index < variants.size(); ++index) {
    if (variants[index].viable() && least_gain * cost(index) < original.cost()) ranked.push_back(index);
  }
  std::ranges::sort(ranked, {}, [&](std::size_t index) { return std::pair(cost(index), index); });
  for (auto first = ranked.begin(); first != ranked.end(); ++first) {
    const auto ties_end = std::ranges::upper_bound(first, ranked.end(), tie * cost(*first), {}, cost);
    const auto shortest = std::ranges::min_element(first, ties_end, {}, [&](std::size_t index) {
      // Other settings of the best are tried last. They are many, and would crowd out ideas that nvcc may do better
      // with.
      return std::pair(variants[index].recipe.size(),
                       original.microseconds ? static_cast<double>(index) : variants[index].modelled_cost);
    });
    std::rotate(first, shortest, shortest + 1);
  }
  if (ranked.empty()) return ranked;
  const std::size_t best = ranked.front();
  const auto is_slow = [&](std::size_t index) { return holds_up(variants[index], variants[best]); };
  std::vector<std::size_t> slow;
  std::ranges::copy_if(ranked, std::back_inserter(slow), is_slow);
  std::erase_if(ranked, is_slow);
  ranked.insert(ranked.end(), slow.begin(), slow.end());
  if (const std::optional<std::size_t> twin = bounded_twin(variants, best)) {
    std::erase(ranked, *twin);
    ranked.insert(ranked.begin() + 1, *twin);
  }
  return ranked;
}

bool holds_up(const TriedVariant& variant, const TriedVariant& best) {
  // The static model's choices must not depend on how busy the machine is.
  return variant.microseconds && variant.build_seconds > 2 * best.build_seconds + kSpareBuildSeconds;
}

std::optional<std::size_t> bounded_twin(const std::vector<TriedVariant>& variants, std::size_t index) {
  constexpr double kAboutAsFast = 1.03;
  const TriedVariant& unbounded = variants[index];
  std::optional<std::size_t> twin;
  for (std::size_t other = 1; other < variants.size() && !bounds_registers(unbounded.recipe); ++other) {
    const TriedVariant& variant = variants[other];
    const double limit = twin ? variants[*twin].cost() : kAboutAsFast * unbounded.cost();
    if (variant.viable() && variant.microseconds && variant.cost() <= limit && bounds_registers(variant.recipe) &&
        without_register_bounds(variant.recipe) == without_register_bounds(unbounded.recipe))
      twin = other;
  }
  return twin;
}

double floor_for(std::size_t diff_lines, bool is_guarded) {
  return std::max(is_guarded ? kLeastForSecondKernel : kLeastSpeedup, price_of(diff_lines));
}

std::optional<std::size_t> choose_winner(std::vector<Contender> contenders, std::optional<double> least_gain) {
  std::vector<std::size_t> winning;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    auto& [speedup, lines, cost, is_guarded] = contenders[index];
    if (speedup.low > 1 && speedup.median >= least_gain.value_or(floor_for(lines, is_guarded)))
      winning.push_back(index);
    for (double* figure : {&speedup.median, &speedup.low, &speedup.high})
      *figure /= price_of(lines) * (is_guarded ? kMarginForSecondKernel : 1);
  }
  if (winning.empty()) return std::nullopt;

  std::ranges::sort(winning, std::greater<>(), [&](std::size_t i) { return contenders[i].speedup.median; });
  const runtime::Estimate fastest = contenders[winning.front()].speedup;
  std::erase_if(winning, [&](std::size_t index) {
    const runtime::Estimate& speedup = contenders[index].speedup;
    return kTie * speedup.median < fastest.median && speedup.high < fastest.low;
  });
  return *std::ranges::min_element(winning, {}, [&](std::size_t index) {
    return std::pair(contenders[index].diff_lines, contenders[index].modelled_cost);
  });
}

}  // namespace autotune::tuner

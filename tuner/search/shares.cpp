#include "tuner/search/shares.h"

#include <algorithm>
#include <cmath>

namespace autotune::tuner {

using rewriter::Recipe;

void Shares::prepare(const Recipe& recipe) {
  for (Recipe start; const rewriter::Step& step : recipe) {
    start.push_back(step);
    if (known_time(start) || builds_.contains(start)) continue;
    builds_.try_emplace(start, [this, start]() -> std::optional<Build> {
      try {
        return laboratory_.build(start);
      } catch (const std::runtime_error&) {
        return std::nullopt;
      }
    });
  }
}

std::vector<StepShare> Shares::measure(const Recipe& recipe, Seconds patience) {
  prepare(recipe);
  const Stopwatch stopwatch;
  const double original = known_.front().cost();
  const double whole = std::log(original / known_time(recipe).value_or(original));
  double before = original;
  std::vector<StepShare> shares;
  for (Recipe start; const rewriter::Step& step : recipe) {
    start.push_back(step);
    shares.push_back({step});
    const std::optional<double> time = time_of(start, patience - stopwatch.elapsed());
    if (!time || whole <= 0) continue;
    shares.back().gain = before / *time;
    shares.back().share = std::log(before / *time) / whole;
    before = *time;
  }
  return shares;
}

std::optional<double> Shares::known_time(const Recipe& recipe) const {
  const auto found = std::ranges::find(known_, recipe, &TriedVariant::recipe);
  return found != known_.end() && found->microseconds ? std::optional(found->cost()) : std::nullopt;
}

std::optional<double> Shares::time_of(const Recipe& recipe, Seconds patience) try {
  if (const std::optional<double> time = known_time(recipe)) return time;
  const auto& pending = builds_.at(recipe);
  if (!pending.ends_within(patience)) return std::nullopt;
  const std::optional<Build>& build = pending.result();
  const std::optional<Screening> screening = build ? laboratory_.screen(recipe, *build) : std::nullopt;
  return screening ? std::optional(screening->microseconds.median) : std::nullopt;
} catch (const VariantFailure&) {
  return std::nullopt;
}

}  // namespace autotune::tuner

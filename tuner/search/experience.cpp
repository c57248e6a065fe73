#include "tuner/search/experience.h"

#include <algorithm>
#include <functional>

namespace autotune::tuner {
namespace {

using rewriter::Recipe;
using rewriter::Step;

constexpr double kClearGain = 1.04;
constexpr double kUnlikelyGain = 1.015;
constexpr std::size_t kMostCombined = 4;

// A fixed block comes with many ideas, unless their base has it already.
Recipe idea_of(const Recipe& base, Recipe extended) {
  std::erase_if(extended, [&](const Step& step) { return std::ranges::count(base, step) > 0; });
  if (rewriter::steps_beyond_conditions(extended) > 0)
    std::erase_if(extended, [](const Step& step) { return rewriter::steps_beyond_conditions({step}) == 0; });
  return extended;
}

}  // namespace

bool has_all_steps(const Recipe& recipe, const Recipe& steps) {
  return std::ranges::all_of(steps, [&](const Step& step) { return rewriter::has_step_like(recipe, step); });
}

void Experience::note(const Recipe& base, const Recipe& extended, double gain) {
  if (has_all_steps(extended, base)) trials_[idea_of(base, extended)] = {base, extended, gain};
}

double Experience::expected_gain(const Recipe& base, const Recipe& extended) const {
  const Recipe idea = idea_of(base, extended);
  if (const auto known = trials_.find(idea); known != trials_.end()) return known->second.gain;
  return !bottleneck_ || rewriter::may_relieve(idea, *bottleneck_) ? kClearGain : kUnlikelyGain;
}

std::vector<Recipe> Experience::combinations(const Recipe& best) const {
  std::multimap<double, const decltype(trials_)::value_type*, std::greater<>> by_gain;
  for (const auto& entry : trials_) {
    if (entry.second.gain > kClearGain && has_all_steps(best, entry.second.base))
      by_gain.emplace(entry.second.gain, &entry);
  }
  std::vector<Recipe> recipes;
  Recipe combined = best;
  for (const auto& [gain, entry] : by_gain) {
    const auto& [idea, trial] = *entry;
    const auto is_taken = [&](const Step& step) { return rewriter::has_step_like(combined, step); };
    if (recipes.size() == kMostCombined || std::ranges::any_of(idea, is_taken)) continue;
    for (const Step& step : trial.extended)
      if (!is_taken(step)) combined.push_back(step);
    recipes.push_back(rewriter::in_order(combined));
  }
  return recipes;
}

}  // namespace autotune::tuner

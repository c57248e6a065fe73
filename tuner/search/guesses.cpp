#include "tuner/search/guesses.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/search/experience.h"
#include "tuner/search/ranking.h"

namespace autotune::tuner {

using rewriter::Recipe;

double best_cost_of(const std::vector<TriedVariant>& variants) {
  double best = variants.front().cost();
  for (const TriedVariant& variant : variants) {
    if (variant.viable()) best = std::min(best, standing(variant, variants.front()));
  }
  return best;
}

std::optional<std::size_t> rival_of(const std::vector<TriedVariant>& variants, const std::vector<std::size_t>& ranked) {
  // Other settings may still let one win that is this much slower.
  constexpr double kNearRival = 1.15;
  const auto steps_of = [&](std::size_t index) { return rewriter::without_register_bounds(variants[index].recipe); };
  for (const std::size_t index : ranked) {
    if (standing(variants[index], variants.front()) > kNearRival * best_cost_of(variants)) continue;
    if (!has_all_steps(steps_of(index), steps_of(ranked.front())) &&
        !has_all_steps(steps_of(ranked.front()), steps_of(index)))
      return index;
  }
  return std::nullopt;
}

std::vector<Candidate> guesses_for_same_bits(const std::vector<TriedVariant>& variants) {
  std::optional<std::size_t> fused;
  std::optional<std::size_t> wrong;
  for (std::size_t index = 0; index < variants.size(); ++index) {
    const TriedVariant& variant = variants[index];
    if (variant.status == Status::kWrong && !wrong) wrong = index;
    if (variant.viable() && variant.match == Match::kFusedMultiplyAdd &&
        variant.cost() < (fused ? variants[*fused].cost() : best_cost_of(variants)))
      fused = index;
  }
  std::vector<Candidate> guesses;
  for (const std::optional<std::size_t>& base : {fused, wrong}) {
    if (!base) continue;
    for (const Recipe& recipe : rewriter::with_other_fusions(variants[*base].recipe))
      guesses.push_back({{recipe, "the compiler may have fused other products"}, fused == base ? *base : 0, true});
  }
  // Or one of its rewrites is to blame, and the others gain most.
  for (const rewriter::Step& blamed : fused ? variants[*fused].recipe : Recipe{}) {
    Recipe recipe = variants[*fused].recipe;
    std::erase_if(recipe, [&](const rewriter::Step& step) { return step.rewrite == blamed.rewrite; });
    guesses.push_back(
        {{recipe, fmt::format("{} may have changed which products are fused", blamed.rewrite)}, *fused, true});
  }
  return guesses;
}

std::vector<Candidate> with_a_step_less(const std::vector<TriedVariant>& variants, std::size_t base) {
  std::vector<Candidate> guesses;
  for (const rewriter::Step& step : variants[base].recipe) {
    Recipe recipe = variants[base].recipe;
    std::erase(recipe, step);
    guesses.push_back({{recipe, fmt::format("{} may add nothing", rewriter::to_string({step}))}, base, true});
  }
  return guesses;
}

}  // namespace autotune::tuner

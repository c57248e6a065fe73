#include "tuner/search/shares.h"

#include <algorithm>
#include <cmath>

#include "tuner/system/parallel.h"

namespace autotune::tuner {

std::vector<StepShare> measure_shares(Laboratory& laboratory, const rewriter::Recipe& recipe,
                                      const std::vector<Variant>& known, std::size_t jobs) {
  const auto up_to = [&](std::size_t last) {
    return rewriter::Recipe(recipe.begin(), recipe.begin() + static_cast<std::ptrdiff_t>(last) + 1);
  };
  std::vector<std::optional<double>> times(recipe.size());
  std::vector<std::optional<Build>> builds(recipe.size());
  in_parallel(recipe.size(), jobs, [&](std::size_t last) {
    const auto found = std::ranges::find(known, up_to(last), &Variant::recipe);
    if (found != known.end() && found->microseconds) {
      times[last] = found->cost();
      return;
    }
    try {
      builds[last] = laboratory.build(up_to(last));
    } catch (const std::runtime_error&) {
      builds[last].reset();
    }
  });

  const double original = known.front().cost();
  const double whole = std::log(original / times.back().value_or(original));
  double before = original;
  std::vector<StepShare> shares;
  for (std::size_t last = 0; last < recipe.size(); ++last) {
    std::optional<double> time = times[last];
    try {
      const std::optional<Build>& build = builds[last];
      if (const auto screening = build ? laboratory.screen(up_to(last), *build) : std::nullopt)
        time = screening->microseconds.median;
    } catch (const VariantFailure&) {
      time.reset();
    }
    shares.push_back({recipe[last]});
    if (!time || whole <= 0) continue;
    shares.back().gain = before / *time;
    shares.back().share = std::log(before / *time) / whole;
    before = *time;
  }
  return shares;
}

}  // namespace autotune::tuner

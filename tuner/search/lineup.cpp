#include "tuner/search/lineup.h"

#include <algorithm>
#include <set>
#include <string>

#include "tuner/search/ranking.h"

namespace autotune::tuner {
namespace {

// With the original that is five, which the runtime can time eight times each within its 50 launches.
constexpr std::size_t kMostFinalists = 4;

constexpr double kLevel = 1.05;
constexpr double kOtherResources = 1.25;

std::set<std::string> rewrites_of(const TriedVariant& variant) {
  std::set<std::string> names;
  for (const rewriter::Step& step : variant.recipe) names.insert(step.rewrite);
  return names;
}

bool have_other_rewrites(const TriedVariant& left, const TriedVariant& right) {
  return rewrites_of(left) != rewrites_of(right);
}

bool have_other_resources(const TriedVariant& left, const TriedVariant& right) {
  const auto differ = [](double one, double other) {
    return std::max(one, other) > kOtherResources * std::min(one, other);
  };
  return differ(left.resources->registers, right.resources->registers) ||
         differ(static_cast<double>(left.resources->shared_bytes), static_cast<double>(right.resources->shared_bytes));
}

std::vector<std::size_t> candidates_of(const std::vector<TriedVariant>& variants, std::span<const std::size_t> ranked) {
  std::vector<std::size_t> level;
  for (std::size_t index = 1; index < variants.size(); ++index) {
    const TriedVariant& variant = variants[index];
    if (variant.microseconds && variant.cost() <= kLevel * variants[0].cost() && std::ranges::count(ranked, index) == 0)
      level.push_back(index);
  }
  std::ranges::sort(level, {}, [&](std::size_t index) { return variants[index].cost(); });
  level.insert(level.begin(), ranked.begin(), ranked.end());
  std::erase_if(level, [&](std::size_t index) { return !can_ship(variants[index]); });
  return level;
}

}  // namespace

bool can_ship(Match match) { return match == Match::kIdentical || match == Match::kReordered; }

bool can_ship(const TriedVariant& variant) {
  return variant.viable() && can_ship(variant.match) && rewriter::suits_header(variant.recipe);
}

std::vector<std::size_t> pick_lineup(const std::vector<TriedVariant>& variants, std::span<const std::size_t> ranked,
                                     const std::function<bool(const rewriter::Recipe&)>& keeps_launch) {
  std::vector<std::size_t> candidates = candidates_of(variants, ranked);
  if (candidates.empty()) return {};
  std::erase_if(candidates, [&, best = candidates.front()](std::size_t index) {
    return holds_up(variants[index], variants[best]);
  });
  // The application's compiler is not the one that the search timed.
  const std::optional<std::size_t> twin = bounded_twin(variants, candidates.front());
  if (twin && std::erase(candidates, *twin) > 0) candidates.front() = *twin;
  std::set<std::size_t> picked{candidates.front()};

  // For applications that do not allow reordering.
  const auto exact =
      std::ranges::find(candidates, Match::kIdentical, [&](std::size_t index) { return variants[index].match; });
  if (exact != candidates.end()) picked.insert(*exact);

  // Asking takes time, and the answer depends on the rewrites alone.
  std::set<std::set<std::string>> asked;
  const auto unguarded = std::ranges::find_if(candidates, [&](std::size_t index) {
    return asked.insert(rewrites_of(variants[index])).second && keeps_launch(variants[index].recipe);
  });
  if (unguarded != candidates.end()) picked.insert(*unguarded);

  for (const auto differ : {have_other_resources, have_other_rewrites}) {
    for (const std::size_t index : candidates) {
      const auto differs = [&](std::size_t other) { return differ(variants[index], variants[other]); };
      if (picked.size() < kMostFinalists && std::ranges::all_of(picked, differs)) picked.insert(index);
    }
  }
  std::erase_if(candidates, [&](std::size_t index) { return !picked.contains(index); });
  return candidates;
}

void add_winner(std::vector<rewriter::Recipe>& lineup, const rewriter::Recipe& winner, bool beat_the_first) {
  if (beat_the_first) {
    if (std::erase(lineup, winner) == 0) lineup.erase(lineup.begin());
    lineup.insert(lineup.begin(), winner);
  } else if (std::ranges::count(lineup, winner) == 0) {
    lineup.resize(std::min(lineup.size(), kMostFinalists - 1));
    lineup.push_back(winner);
  }
}

}  // namespace autotune::tuner

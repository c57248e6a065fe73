#include "tuner/measure/reordering_trial.h"

#include <algorithm>

#include "rewriter/deadline.h"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMostIdeas = 3;
constexpr double kProposingSeconds = 1;
constexpr double kClearGain = 1.1;

std::vector<rewriter::Recipe> ideas_for(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch,
                                        const SearchLimits& limits) {
  std::set<std::string> silent = limits.excluded;
  for (const std::string& name : rewriter::rewrite_names())
    if (!rewriter::reordering_rewrites().contains(name)) silent.insert(name);
  std::vector<rewriter::Recipe> ideas;
  const rewriter::Deadline deadline({.seconds = kProposingSeconds});
  for (rewriter::Proposal& proposal : kernel.propose({}, launch, silent, rewriter::Order::kFree).proposals)
    if (ideas.size() < kMostIdeas) ideas.push_back(std::move(proposal.recipe));
  return ideas;
}

}  // namespace

ReorderingTrial::ReorderingTrial(Laboratory& laboratory, const rewriter::Kernel& kernel,
                                 const rewriter::ModelLaunch& launch, const SearchLimits& limits)
    : laboratory_(laboratory), keeps_launch_(limits.keep_launch) {
  for (const rewriter::Recipe& recipe : ideas_for(kernel, launch, limits))
    builds_.emplace_back(recipe, [this, recipe] { return laboratory_.build(recipe); });
}

std::optional<ReorderingGain> ReorderingTrial::finish(const std::vector<TriedVariant>& variants, Seconds patience) {
  double to_beat = variants.front().cost();
  for (const TriedVariant& variant : variants)
    if (variant.viable()) to_beat = std::min(to_beat, variant.cost());
  to_beat /= kClearGain;

  std::optional<ReorderingGain> best;
  const Stopwatch stopwatch;
  for (auto& [recipe, pending] : builds_) {
    if (!pending.ends_within(patience - stopwatch.elapsed())) continue;
    try {
      const Build& build = pending.result();
      if (keeps_launch_ && !build.allows_in_place) continue;
      const std::optional<Screening> screening = laboratory_.screen(recipe, build);
      const double cost = screening ? screening->microseconds.median : build.modelled_cost;
      if (cost >= to_beat) continue;
      to_beat = cost;
      best = {recipe, screening ? std::optional(variants.front().cost() / cost) : std::nullopt};
    } catch (const VariantFailure&) {     // NOLINT(bugprone-empty-catch): an idea that fails shows no gain
    } catch (const rewriter::Refused&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return best;
}

}  // namespace autotune::tuner

#include "rewriter/strategy/loop_survey.h"

#include <algorithm>

#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/strategy/proposers.h"

namespace autotune::rewriter {

bool is_from_step(const Analysis& analysis, const Loop& loop) {
  return loop.node->role != Role::kNone || std::ranges::any_of(loop.context, [&](const Control& control) {
           return control.loop >= 0 && analysis.loops.at(control.loop).node->role != Role::kNone;
         });
}

bool has_unknown_length(const Loop& loop) { return (loop.condition.dependence().axes & Dependence::kData) != 0; }

double trips_of(Sampler& sampler, int number, const Loop& loop) {
  std::vector<Control> inside = loop.context;
  inside.push_back({.condition = loop.condition, .loop = number});
  const double runs = sampler.runs(loop.context);
  if (runs <= 0) return 0;
  const double least = has_unknown_length(loop) ? kWarpSize : 0;
  return std::max(least, sampler.runs(inside) / runs);
}

bool walks_rows(const Survey& survey, const Loop& loop) {
  return std::ranges::any_of(survey.traffic(), [&](const Traffic& traffic) {
    const Access& access = *traffic.access;
    return access.space == Space::kGlobal && traffic.excess() > 2 &&
           access.address.stride(loop.counter) == access.type->bytes;
  });
}

Recipe steps_for_nests(Survey& survey, double trips, const std::function<Recipe(const Loop&)>& steps_for) {
  constexpr double kLeastIterations = 16;
  constexpr double kLeastFill = 0.75;  // an average, over runs of which some are short
  constexpr std::size_t kMostTries = 8;
  const Analysis& analysis = survey.analysis();
  Sampler sampler(analysis, survey.launch(), survey.variant().rule, Parameters::kFromLaunch);
  Recipe steps;
  std::set<int> taken;
  std::size_t tries = 0;
  for (const auto& [number, loop] : analysis.loops) {
    const double own = trips_of(sampler, number, loop);
    const auto is_taken = [&](const Control& control) { return taken.contains(control.loop); };
    if (is_from_step(analysis, loop) || !as_numbered_loop(loop.node) || find_trait(loop.node, kBarrier) ||
        std::ranges::any_of(loop.context, is_taken) || own < kLeastFill * trips ||
        own * sampler.runs(loop.context) < kLeastIterations || ++tries > kMostTries)
      continue;
    const Recipe more = steps_for(loop);
    if (has_step_like(steps, more.back()) || !survey.enabled(with_fixed_block(survey, more))) continue;
    steps.insert(steps.end(), more.begin(), more.end());
    taken.insert(number);
  }
  return steps;
}

void propose_with_and_without_restrict(Survey& survey, Recipe steps, const std::string& reason) {
  survey.refine(steps, reason);
  const std::vector<Access>& accesses = survey.analysis().accesses;
  const auto is_behind_store = [&](const Access& load) {
    return load.reads && load.space == Space::kGlobal && std::ranges::any_of(accesses, [&](const Access& store) {
             return store.writes && store.variable != load.variable && may_alias(store, load);
           });
  };
  steps.push_back({"restrict", {"pointers"}});
  if (std::ranges::any_of(accesses, is_behind_store)) survey.refine(steps, reason);
}

}  // namespace autotune::rewriter

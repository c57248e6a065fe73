// Proposals for kernels that wait: more threads for a loop, and earlier or later loads.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/model/sampling.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/strategy/loop_survey.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

int innermost_loop(const Access& access) {
  return access.context.empty() ? -1 : std::ranges::max(access.context, {}, &Control::loop).loop;
}

void propose_spread(Survey& survey, const Loop& loop, double trips) {
  const LaunchShape shape = survey.tuned_shape();
  const std::string name = name_of_loop(loop.node);
  if (walks_rows(survey, loop) && trips >= kWarpSize && shape.grid.y * shape.block.y == 1 && shape.block.z == 1) {
    Recipe steps = block_shape_steps(survey, {kWarpSize, 8, 1});
    steps.insert(steps.end(), {{"spread", {name, std::to_string(kWarpSize), "y"}}, {"remap", {"y"}}});
    survey.propose_enabled(steps, "each thread walks a row of its own, and its iterations are independent");
  }
  // Several waves of blocks even out their lengths.
  constexpr std::uint64_t kWaves = 4;
  constexpr std::uint64_t kMostParts = 1024;
  const std::uint64_t wanted = std::bit_ceil(kWaves * kResidentThreads / (shape.grid.volume() * shape.block.volume()));
  const std::uint64_t most = std::min({wanted, static_cast<std::uint64_t>(trips), kMostParts});
  for (std::uint64_t parts = most; parts >= 2 && 16 * parts >= most; parts /= 4)
    survey.propose_enabled({{"spread", {name, std::to_string(parts)}}},
                           "the grid is too small for the GPU, and each thread runs a loop");
}

constexpr const char* kWaits = "each iteration waits for its own loads";

void propose_other_batches(Survey& survey) {
  constexpr int kLargestBatch = 64;
  for (const bool doubles : {true, false}) {
    Recipe steps;
    for (const Step& step : survey.recipe()) {
      if (step.rewrite != "prefetch") continue;
      const int batch = std::stoi(step.arguments[1]);
      steps.push_back(
          {step.rewrite,
           {step.arguments[0], std::to_string(std::clamp(doubles ? 2 * batch : batch / 2, 2, kLargestBatch))}});
    }
    if (!steps.empty()) survey.refine(steps, "another batch may suit the GPU better");
  }
}

}  // namespace

void propose_spreads(Survey& survey) {
  const LaunchRule& rule = survey.variant().rule;
  if (!survey.knows_launch() || rule.spread.volume() > 1 || rule.merged.volume() * rule.merged_blocks.volume() > 1)
    return;
  const Analysis& analysis = survey.analysis();
  int last = -1;
  for (const auto& [number, loop] : analysis.loops)
    if (std::ranges::all_of(loop.context, [](const Control& control) { return control.loop < 0; })) last = number;
  const auto stores_in_it = [&](const Access& access) {
    return access.writes && access.space == Space::kGlobal && access.is_in_loop(last);
  };
  if (last < 0 || !analysis.loops.at(last).node->is_loop() || is_from_step(analysis, analysis.loops.at(last)) ||
      std::ranges::none_of(analysis.accesses, stores_in_it) || find_trait(analysis.loops.at(last).node, kBarrier))
    return;
  Sampler sampler(analysis, survey.launch(), rule, Parameters::kFromLaunch);
  propose_spread(survey, analysis.loops.at(last), trips_of(sampler, last, analysis.loops.at(last)));
}

void propose_lane_groups(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.spread.volume() > 1 || variant.rule.passes_grid() ||
      find_trait(variant.body, kWarpExchange | kOwnBlock))
    return;
  const LaunchShape shape = survey.tuned_shape();
  const std::uint64_t for_gpu = std::bit_floor(
      std::min<std::uint64_t>(kResidentThreads / (shape.grid.volume() * shape.block.volume()), kWarpSize));
  std::set<std::uint64_t> counts{for_gpu, for_gpu / 4};
  if (std::ranges::any_of(survey.analysis().loops, [&](const auto& entry) { return walks_rows(survey, entry.second); }))
    counts.insert({8, kWarpSize});
  // A block that must stay whole can only grow.
  if (find_trait(variant.body, kBarrier))
    counts.insert(std::min(for_gpu, std::bit_floor(variant.kernel->most_threads / shape.block.volume())));
  for (const std::uint64_t count : counts) {
    if (count < 2 || shape.block.x % count != 0) continue;
    const Recipe steps = steps_for_nests(survey, static_cast<double>(count), [&](const Loop& loop) {
      return Recipe{{"spread-lanes", {name_of_loop(loop.node), std::to_string(count)}}};
    });
    if (!steps.empty())
      survey.propose_enabled(with_fixed_block(survey, steps),
                             "each thread runs a long loop, much of whose work needs no earlier iteration");
  }
}

void propose_hoisting(Survey& survey) {
  if (survey.knows_launch() && std::ranges::count(survey.recipe(), "sink", &Step::rewrite) == 0)
    propose_with_and_without_restrict(survey, {{"hoist", {"loads"}}},
                                      "loads wait for each other behind branches or stores");
}

void propose_sinking(Survey& survey) {
  // Fewer take too few registers to matter.
  constexpr std::ptrdiff_t kManyLoads = 16;
  const auto is_load = [](const Access& access) {
    return access.is_direct && !access.writes && access.space == Space::kGlobal;
  };
  if (!survey.knows_launch() || std::ranges::count(survey.recipe(), "hoist", &Step::rewrite) > 0 ||
      std::ranges::count_if(survey.analysis().accesses, is_load) < kManyLoads)
    return;
  // The registers that it frees pay once a limit lets the whole grid run at once.
  const Recipe sink{{"sink", {"loads"}}};
  for (const Recipe& steps : {with_spare_registers(survey, sink), sink})
    propose_with_and_without_restrict(survey, steps, "many values wait in registers for their first use");
}

void propose_prefetches(Survey& survey) {
  if (!survey.knows_launch()) return;
  propose_other_batches(survey);
  const Analysis& analysis = survey.analysis();
  struct Loads {
    double requests = 0;
    std::set<Index> addresses;
  };
  std::map<int, Loads> loops;
  double all_requests = 0;
  for (const Traffic& traffic : survey.traffic()) {
    const Access& access = *traffic.access;
    const int number = innermost_loop(access);
    if (access.space != Space::kGlobal || !access.reads) continue;
    all_requests += traffic.requests;
    if (!access.object || !access.address.dependence().loops.contains(number)) continue;
    loops[number].requests += traffic.requests;
    loops[number].addresses.insert(access.address);
  }

  constexpr double kLeastShare = 0.1;
  constexpr std::size_t kMostHeld = 96;
  const LaunchShape shape = survey.tuned_shape();
  const bool has_few_threads = shape.grid.volume() * shape.block.volume() < kResidentThreads / 2;
  Sampler sampler(analysis, survey.launch(), survey.variant().rule, Parameters::kFromLaunch);
  for (const auto& [number, loads] : loops) {
    const Loop& loop = analysis.loops.at(number);
    const bool is_minor = loads.requests < kLeastShare * all_requests && !has_unknown_length(loop);
    if (is_minor || is_from_step(analysis, loop) || !as_numbered_loop(loop.node)) continue;
    const double trips = trips_of(sampler, number, loop);
    for (const std::size_t batch :
         has_few_threads ? std::vector<std::size_t>{8, 32, 2} : std::vector<std::size_t>{4, 8}) {
      const bool fits = batch * loads.addresses.size() <= kMostHeld && static_cast<double>(batch) <= trips;
      if (!fits || (batch == 2 && 8 * loads.addresses.size() <= kMostHeld)) continue;
      const std::optional<Recipe> steps =
          survey.enabled({{"prefetch", {name_of_loop(loop.node), std::to_string(batch)}}});
      if (!steps) break;
      survey.propose(*steps, kWaits);
      if (has_few_threads) survey.refine(with_spare_registers(survey, *steps), kWaits);
      // Unless it is told not to, ptxas gives up the early loads to fit a second block.
      if (!has_few_threads && survey.variant().kernel->architecture.blocks_that_fit(shape.block) <= 2) {
        Recipe alone = *steps;
        alone.push_back({"launch-bounds", {"1"}});
        survey.refine(with_fixed_block(survey, alone), kWaits);
      }
    }
  }
}

}  // namespace autotune::rewriter

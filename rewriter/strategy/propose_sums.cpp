// Proposals that add floats in another order, for loops. They are asked only if the user allows that.
#include <algorithm>
#include <bit>

#include "rewriter/analysis/loops/reductions.h"
#include "rewriter/analysis/loops/shared_tree.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/normalize/numbered_loop.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/strategy/loop_survey.h"
#include "rewriter/strategy/proposers.h"

namespace autotune::rewriter {
namespace {

// How a thread of the original becomes a team.
struct TeamSize {
  std::uint64_t threads = 0;
  std::uint64_t run = 1;
  bool is_across_warps = false;
  std::uint64_t kept = 0;

  auto operator<=>(const TeamSize&) const = default;

  Step step(const std::string& loop) const {
    Step result{std::string(kSpreadSums.name), {loop, std::to_string(threads)}};
    if (run > 1 || is_across_warps || kept > 0) result.arguments.push_back(std::to_string(run));
    if (is_across_warps) result.arguments.emplace_back("warps");
    if (kept > 0) result.arguments.push_back(std::string(kKeepWord) + std::to_string(kept));
    return result;
  }
};

struct Rows {
  std::uint64_t length = 0;  // of the longest loop
  std::uint64_t run = 0;     // the iterations that fill a wide access, where threads walk rows of their own
};

Rows rows_of(const Survey& survey) {
  Sampler sampler(survey.analysis(), survey.launch(), survey.variant().rule, Parameters::kFromLaunch);
  Rows rows;
  for (const auto& [number, loop] : survey.analysis().loops) {
    if (is_from_step(survey.analysis(), loop) || !as_numbered_loop(loop.node)) continue;
    rows.length = std::max(rows.length, static_cast<std::uint64_t>(trips_of(sampler, number, loop)));
    if (!walks_rows(survey, loop)) continue;
    const auto runs = useful_lane_counts(unit_stride_accesses(survey.analysis(), number));
    rows.run = std::max<std::uint64_t>(rows.run, runs.empty() ? 1 : *runs.begin());
  }
  return rows;
}

std::set<TeamSize> team_sizes(const Survey& survey, const Rows& rows) {
  // Several waves of blocks even out their lengths, and a member that has fewer iterations mostly combines.
  constexpr std::uint64_t kWaves = 4;
  constexpr std::uint64_t kLeastIterations = 4;
  const LaunchShape shape = survey.tuned_shape();
  const NodePtr& body = survey.variant().body;
  const std::uint64_t largest = std::bit_floor<std::uint64_t>(survey.variant().kernel->most_threads);
  const std::uint64_t for_row = std::bit_floor(std::min(rows.length / kLeastIterations, largest));
  const std::uint64_t for_gpu =
      std::min(for_row, std::bit_floor(kWaves * kResidentThreads / (shape.grid.volume() * shape.block.volume())));
  const bool has_barrier = find_trait(body, kBarrier) != nullptr;

  std::set<TeamSize> sizes;
  if (!find_trait(body, kWarpExchange)) {
    const bool keeps_block = has_barrier || shape.block.volume() > shape.block.x;
    const std::uint64_t most_lanes =
        std::min<std::uint64_t>(keeps_block ? shape.block.x & -shape.block.x : kWarpSize, kWarpSize);
    const std::uint64_t lanes = std::min(most_lanes, rows.run > 0 ? for_row : for_gpu);
    sizes.insert({{lanes}, {lanes / 4}});
    if (rows.run > 1) sizes.insert({std::min(most_lanes, std::bit_floor(rows.length / rows.run)), rows.run});
    // The fewer rows are under way at once, the more of them a later pass finds in the caches.
    for (const std::uint64_t threads : {rows.run > 0 ? for_row : for_gpu, (rows.run > 0 ? for_row : for_gpu) / 4}) {
      if (threads <= kWarpSize || has_barrier) continue;
      sizes.insert({threads});
      if (rows.run > 1) sizes.insert({threads, rows.run});
    }
  }
  if (rows.run == 0 || find_trait(body, kWarpExchange)) {
    const std::uint64_t unit = has_barrier || shape.block.x % kWarpSize != 0 ? shape.block.volume() : kWarpSize;
    const std::uint64_t warps = std::min(for_gpu, std::bit_floor(largest / unit));
    sizes.insert({{warps, 1, true}, {warps / 4, 1, true}});
  }
  std::erase_if(sizes, [](const TeamSize& size) { return size.threads < 2; });
  return sizes;
}

// For each loop over a run whose accesses can be wide.
Recipe vectorizing_steps(Survey& survey, const Recipe& steps, std::uint64_t run) {
  const std::optional<Variant> spread = survey.with(steps);
  Recipe wide;
  if (!spread) return wide;
  visit(spread->body, [&](const NodePtr& node) {
    if (!node->is_loop() || node->parsed || !name_of_loop(node).starts_with(kPlaceInRun)) return;
    Recipe more = steps;
    more.push_back({std::string(kVectorize.name), {name_of_loop(node), std::to_string(run)}});
    if (!has_step_like(wide, more.back()) && survey.relative_cost(more)) wide.push_back(more.back());
  });
  return wide;
}

bool gathers_in_memory(const Survey& survey, const Loop& loop) {
  const int number = survey.analysis().loop_number(*loop.node);
  return std::ranges::any_of(survey.analysis().accesses, [&](const Access& access) {
    return access.writes && !access.is_atomic && access.space != Space::kLocal && access.is_in_loop(number) &&
           !access.address.dependence().loops.contains(number);
  });
}

// The same steps with a member's share of a row in registers, if they have several loops and that share is small.
void propose_keeping(Survey& survey, Recipe steps, TeamSize size, const Rows& rows) {
  constexpr std::uint64_t kMostKept = 32;
  size.kept = (rows.length + size.threads - 1) / size.threads;
  if (size.run > 1 || size.kept > kMostKept || std::ranges::count(steps, kSpreadSums.name, &Step::rewrite) < 2) return;
  for (Step& step : steps)
    if (step.rewrite == kSpreadSums.name) step = size.step(step.arguments[0]);
  if (const Step apart{std::string(kRestrict.name), {"pointers"}}; !has_step_like(steps, apart)) steps.push_back(apart);
  survey.refine(steps, "several loops load the same row");
}

void propose_team(Survey& survey, const TeamSize& size, const Rows& rows) {
  const char* reason = "each thread gathers a long row by itself";
  const Recipe loops = steps_for_nests(survey, static_cast<double>(size.threads * size.run), [&](const Loop& loop) {
    const Step sum{std::string(kAccumulate.name), {name_of_loop(loop.node)}};
    const Step step = size.step(name_of_loop(loop.node));
    return gathers_in_memory(survey, loop) && !has_step_like(survey.recipe(), sum) ? Recipe{sum, step} : Recipe{step};
  });
  if (loops.empty()) return;
  std::optional<Recipe> steps =
      survey.enabled(!size.is_across_warps && serves_all_blocks(survey) ? loops : with_fixed_block(survey, loops));
  if (!steps) return;
  propose_keeping(survey, *steps, size, rows);
  if (size.run > 1) {
    const Recipe wide = vectorizing_steps(survey, *steps, size.run);
    if (wide.empty()) return;
    steps->insert(steps->end(), wide.begin(), wide.end());
  }
  if (std::ranges::count(*steps, kRestrict.name, &Step::rewrite) > 0) return survey.propose(*steps, reason);
  propose_with_and_without_restrict(survey, *steps, reason);
}

// As in a tiled product whose grid is too small.
void propose_split_tiles(Survey& survey) {
  const LaunchShape shape = survey.tuned_shape();
  const std::uint64_t most = std::bit_floor(std::min(survey.variant().kernel->most_threads / shape.block.volume(),
                                                     kResidentThreads / (shape.grid.volume() * shape.block.volume())));
  Sampler sampler(survey.analysis(), survey.launch(), survey.variant().rule, Parameters::kFromLaunch);
  for (const auto& [number, loop] : survey.analysis().loops) {
    if (!loop.node->parsed || !find_trait(loop.node, kBarrier) || !as_numbered_loop(loop.node) ||
        !reductions_in(loop.node->body(), *loop.node).depends_on_order())
      continue;
    for (const std::uint64_t members : {most, most / 2}) {
      if (members > 1 && trips_of(sampler, number, loop) >= 4 * static_cast<double>(members))
        survey.propose(with_fixed_block(survey, {TeamSize{members, 1, true}.step(name_of_loop(loop.node))}),
                       "few blocks each go through many tiles");
    }
  }
}

}  // namespace

void propose_spreading_sums(Survey& survey) {
  const Variant& variant = survey.variant();
  if (!survey.knows_launch() || variant.rule.spread.volume() > 1 || variant.rule.passes_grid() ||
      std::ranges::count(survey.recipe(), kPartialSums.name, &Step::rewrite) > 0 || find_trait(variant.body, kOwnBlock))
    return;
  const Rows rows = rows_of(survey);
  for (const TeamSize& size : team_sizes(survey, rows)) propose_team(survey, size, rows);
  propose_split_tiles(survey);
}

void propose_shuffle_trees(Survey& survey) {
  Recipe steps;
  for (const auto& [number, loop] : survey.analysis().loops) {
    if (!survey.knows_launch() || !loop.node->parsed || !may_be_shared_tree(loop.node)) continue;
    const Step step{std::string(kShuffleTree.name), {name_of_loop(loop.node)}};
    if (!has_step_like(steps, step) && survey.relative_cost(with_fixed_block(survey, {step}))) steps.push_back(step);
  }
  if (!steps.empty())
    survey.propose(with_fixed_block(survey, steps), "the block waits at a barrier in each round of a tree");
}

void propose_partial_sums(Survey& survey) {
  constexpr double kLeastTrips = 32;
  const LaunchShape shape = survey.tuned_shape();
  // With more threads, other warps fill the time between two additions.
  if (!survey.knows_launch() || survey.variant().rule.spread.volume() > 1 ||
      shape.grid.volume() * shape.block.volume() > kResidentThreads / 2)
    return;
  const Analysis& analysis = survey.analysis();
  Sampler sampler(analysis, survey.launch(), survey.variant().rule, Parameters::kFromLaunch);
  for (const auto& [number, loop] : analysis.loops) {
    if (!loop.node->parsed || is_from_step(analysis, loop) || !as_numbered_loop(loop.node) ||
        find_node(loop.node->body(), &Node::is_loop) || trips_of(sampler, number, loop) < kLeastTrips ||
        !reductions_in(loop.node->body(), *loop.node).depends_on_order())
      continue;
    for (const char* parts : {"4", "8"})
      survey.propose({{std::string(kPartialSums.name), {name_of_loop(loop.node), parts}}},
                     "each addition waits for the one before it");
  }
}

}  // namespace autotune::rewriter

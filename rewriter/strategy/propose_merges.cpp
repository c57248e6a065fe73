// Which merges are worth a try.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/reuse/double_buffer/double_buffer.h"
#include "rewriter/rewrites/reuse/full_tiles.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr const char* kLittleBetweenBarriers = "each thread does little between two barriers";

Step merge_step(const std::string& sort, int axis, unsigned factor) {
  return {"merge", {sort + "xyz"[axis], std::to_string(factor)}};
}

Recipe operator+(Recipe left, const Recipe& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

int slowest_axis(const Dim3& block) { return block.z > 1 ? 2 : block.y > 1 ? 1 : 0; }

bool is_merged(const Survey& survey) { return std::ranges::count(survey.recipe(), "merge", &Step::rewrite) > 0; }

bool has_barrier_in_loop(const NodePtr& body) {
  return nullptr != find_node_or_in_callees(
                        body, [](const Node& node) { return node.is_loop() && find_trait(node.body(), kBarrier); });
}

// Along which neighbouring blocks read the same global memory, again and again.
std::vector<int> reuse_axes(const Survey& survey) {
  constexpr double kLeastRequests = 2;
  std::vector<int> axes;
  bool is_product = false;
  for (int axis = 0; axis < 3 && axes.size() < 2; ++axis) {
    bool is_reused = false;
    for (const Traffic& traffic : survey.traffic()) {
      const Dependence dependence = traffic.access->address.dependence();
      if (traffic.access->space != Space::kGlobal || traffic.access->writes || traffic.requests < kLeastRequests ||
          dependence.loops.empty() || (dependence.axes & (Dependence::block(axis) | Dependence::kIrregular)))
        continue;
      is_reused = true;
      is_product |= (dependence.axes & Dependence::kBlocks) != 0;
    }
    if (is_reused && survey.tuned_shape().grid[axis] > 1) axes.push_back(axis);
  }
  // What all blocks read alike is shared along any one axis just as well.
  if (!is_product && axes.size() > 1) axes.erase(axes.begin());
  return axes;
}

std::vector<Step> flat_layouts(Survey& survey, const std::string& name) {
  std::vector<Step> steps;
  for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
    for (const std::int64_t row : conflicted.name == name ? conflicted.rows : std::vector<std::int64_t>{}) {
      steps.push_back({"pad", {name, "1", std::to_string(row)}});
      // With the copies side by side, fewer elements span the banks.
      if (steps.size() == 1 && row >= 8) steps.push_back({"pad", {name, "1", std::to_string(row / 4)}});
    }
  }
  return steps;
}

// For each array that the merge copies: its copies side by side, in the layout that the model likes best.
Recipe best_layouts(Survey& survey, const Recipe& merges) {
  const std::optional<Variant> merged = survey.with(merges);
  Recipe chosen;
  for (const VariablePtr& array : merged ? shared_arrays(merged->body) : std::vector<VariablePtr>{}) {
    if (array->block_dimensions == 0) continue;
    const std::string name = array_name(*merged, *array);
    const Step wide{"vectorize", {name}};
    std::vector<Step> layouts{{"pad", {name, "1"}}, {"transpose", {name}}};
    if (rank(*array->type) == array->block_dimensions + 1) layouts = flat_layouts(survey, name);
    const Recipe plain = survey.relative_cost(merges + chosen + Recipe{wide}) ? Recipe{wide} : Recipe{};
    // A simpler layout stays unless another is clearly better.
    constexpr double kLeastGain = 0.98;
    Recipe best = plain;
    for (const Step& layout : layouts) {
      const std::optional<double> cost = survey.relative_cost(merges + chosen + plain + Recipe{layout});
      if (cost && *cost < kLeastGain * survey.relative_cost(merges + chosen + best).value_or(0))
        best = plain + Recipe{layout};
    }
    chosen = chosen + best;
  }
  return chosen;
}

void propose_other_factors(Survey& survey) {
  constexpr int kLargest = 16;
  for (const Step& step : survey.recipe()) {
    if (step.rewrite != "merge") continue;
    const int factor = std::stoi(step.arguments[1]);
    for (const int other : {factor * 2, factor / 2}) {
      if (other < 2 || other > kLargest) continue;
      Step changed = step;
      changed.arguments[1] = std::to_string(other);
      survey.refine({changed}, "another factor may suit the GPU better");
    }
  }
}

// Merged blocks and merged threads go together: the first adds work to a block, and the second makes it smaller.
void propose_other_sort(Survey& survey) {
  const Variant& variant = survey.variant();
  const LaunchShape shape = survey.tuned_shape();
  if (!find_trait(variant.body, kBarrier) ||
      variant.rule.merged_blocks.volume() * variant.rule.merged_threads.volume() > 8)
    return;
  const int axis = slowest_axis(shape.block);
  const Recipe steps = variant.rule.merged_threads.volume() == 1
                           ? with_fixed_block(survey, {merge_step("thread.", axis, 4)})
                           : fixed_shared_steps(survey) + Recipe{merge_step("block.", 0, 2)};
  if (shape.block.volume() >= std::uint64_t{4} * kWarpSize) survey.refine(steps, kLittleBetweenBarriers);
}

// Each thread then has several loads in flight, and each barrier serves more work.
void propose_for_barriers(Survey& survey) {
  const LaunchShape shape = survey.tuned_shape();

  const Recipe eight_blocks = fixed_shared_steps(survey) + Recipe{merge_step("block.", 0, 8)};
  if (shape.grid.x >= 8 && reuse_axes(survey).empty()) {
    survey.propose(eight_blocks + best_layouts(survey, eight_blocks), kLittleBetweenBarriers);
    // A flat array can be swizzled only before it is copied, and that alone may gain too little to be built on.
    for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
      if (std::ranges::count(conflicted.rows, kWarpSize) == 0) continue;
      Recipe steps = eight_blocks + Recipe{{"swizzle", {conflicted.name, std::to_string(kWarpSize)}}};
      survey.refine(steps, conflicted.reason);
      // A fixed block unrolls the loops over it, whose copies of every index can cost more than they save.
      for (const Step& fixed : with_fixed_block(survey, {})) std::erase(steps, fixed);
      survey.refine(steps, conflicted.reason);
    }
  }
  for (const unsigned factor : {2U, 4U, 8U}) {
    if (shape.grid.x >= factor && reuse_axes(survey).empty())
      survey.propose(fixed_shared_steps(survey) + Recipe{merge_step("block.", 0, factor)}, kLittleBetweenBarriers);
    const int axis = slowest_axis(shape.block);
    if (shape.block[axis] % factor == 0 && shape.block.volume() / factor >= std::uint64_t{2} * kWarpSize)
      survey.propose(with_fixed_block(survey, {merge_step("thread.", axis, factor)}), kLittleBetweenBarriers);
  }
}

void propose_for_independent(Survey& survey) {
  const LaunchShape shape = survey.tuned_shape();
  const bool has_neighbours =
      !find_trait(survey.variant().body, kWarpExchange | kOwnBlock) && shared_arrays(survey.variant().body).empty();
  bool has_rows = false;
  for (const int axis : {1, 2}) {
    for (const unsigned factor : {4U, 8U}) {
      if (!has_neighbours || shape.block[axis] % factor != 0 || shape.grid[axis] < factor) continue;
      survey.propose({merge_step("", axis, factor)}, "neighbouring threads can share loads and index arithmetic");
      has_rows = true;
    }
  }
  for (const unsigned factor : {2U, 4U}) {
    const int axis = shape.grid.y >= factor ? 1 : 0;
    if (!has_rows && shape.grid[axis] >= factor)
      survey.propose({merge_step("block.", axis, factor)}, "a thread with more work has more loads in flight");
  }
}

// A large register tile compiles slowly, so the search has time for few rounds of it. These steps often pay together.
void propose_finished_tiles(Survey& survey) {
  Recipe steps;
  for (const std::optional<Step>& step : {double_buffer_step(survey.variant()), full_tiles_step(survey.variant())})
    if (step && survey.relative_cost(steps + Recipe{*step})) steps.push_back(*step);
  if (steps.empty()) return;
  if (const std::optional<Step> unroll = hot_loop_unroll_step(survey)) steps.push_back(*unroll);
  survey.propose(steps, "neighbouring blocks load the same data, in tiles");
  survey.beyond(steps, propose_launch_bounds);
}

}  // namespace

Recipe fixed_shared_steps(const Survey& survey) {
  const std::size_t bytes = survey.tuned_shape().shared_bytes;
  if (bytes == 0 || !survey.variant().kernel->info.uses_dynamic_shared) return {};
  return with_fixed_block(survey, {{"specialize", {"shared", std::to_string(bytes)}}});
}

std::optional<Recipe> split_steps(Survey& survey) {
  const Variant& variant = survey.variant();
  for (const VariablePtr& array : shared_arrays(variant.body)) {
    if (rank(*array->type) != 1 || !has_its_address_taken(variant.body, *array)) continue;
    const Recipe shared = fixed_shared_steps(survey);
    Recipe steps =
        (shared.empty() ? with_fixed_block(survey, {}) : shared) + Recipe{{"split", {array_name(variant, *array)}}};
    if (survey.relative_cost(steps)) return steps;
  }
  return std::nullopt;
}

void propose_register_tiles(Survey& survey) {
  const std::vector<int> axes = reuse_axes(survey);
  if (axes.empty()) return;
  // Blocks along one axis can share a tile only if it is an array of its own.
  if (const auto split = axes.size() == 2 ? split_steps(survey) : std::nullopt)
    return survey.beyond(*split, propose_register_tiles);
  const bool has_tiles = has_barrier_in_loop(survey.variant().body);
  using Factors = std::vector<std::array<unsigned, 2>>;
  const Factors factors = axes.size() == 1 ? Factors{{4, 1}, {2, 1}, {8, 1}}
                          : has_tiles      ? Factors{{4, 4}, {8, 8}, {4, 8}, {2, 2}}
                                           : Factors{{4, 4}, {2, 2}};
  // A larger block leaves its threads too few registers for a tile of results.
  constexpr unsigned kWidestSide = 16;
  Recipe smaller_block;
  for (const int axis : axes) {
    const unsigned side = survey.tuned_shape().block[axis];
    if (has_tiles && axes.size() == 2 &&
        survey.tuned_shape().block.volume() > std::uint64_t{kWidestSide} * kWidestSide && side > kWidestSide &&
        side % kWidestSide == 0)
      smaller_block.push_back(merge_step("thread.", axis, side / kWidestSide));
  }
  Recipe start = fixed_shared_steps(survey);
  if (!smaller_block.empty()) start = start.empty() ? with_fixed_block(survey, smaller_block) : start + smaller_block;

  constexpr unsigned kLargeTile = 64;
  std::optional<Recipe> layouts;
  for (const auto& each : factors) {
    Recipe merges = start;
    for (std::size_t index = 0; index < axes.size(); ++index)
      merges.push_back(merge_step("block.", axes[index], each.at(index)));
    if (!survey.relative_cost(merges)) continue;
    if (!layouts) layouts = best_layouts(survey, merges);
    const bool fits = survey.relative_cost(merges + *layouts).has_value();
    const Recipe steps = fits ? merges + *layouts : merges;
    survey.propose(steps, "neighbouring blocks load the same data");
    if (has_tiles && each[0] * each[1] >= kLargeTile) survey.beyond(steps, propose_finished_tiles);
  }
}

void propose_merges(Survey& survey) {
  if (survey.variant().rule.packed) return;
  if (is_merged(survey)) {
    propose_other_sort(survey);
    return propose_other_factors(survey);
  }
  propose_register_tiles(survey);
  if (find_trait(survey.variant().body, kBarrier)) return propose_for_barriers(survey);
  propose_for_independent(survey);
}

}  // namespace autotune::rewriter

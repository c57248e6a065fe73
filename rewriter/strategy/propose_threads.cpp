// Proposals that give the same threads other blocks or other axes.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/strategy/order.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr unsigned kUsualThreads = 256;

// The axes along which the launch has several threads.
int used_axes(const LaunchShape& shape) {
  return shape.grid.z * shape.block.z > 1 ? 3 : shape.grid.y * shape.block.y > 1 ? 2 : 1;
}

// Steps for blocks with the same axes and whole warps along x, if `block` has less there.
std::vector<Recipe> wider_blocks(const Survey& survey, const Dim3& block) {
  if (block.x >= kWarpSize || find_trait(survey.variant().body, kBarrier)) return {};
  return {block_shape_steps(survey, {2 * kWarpSize, kUsualThreads / (2 * kWarpSize), 1})};
}

}  // namespace

bool serves_all_blocks(const Survey& survey) {
  const ModelLaunch& launch = survey.launch();
  const auto differs = [&](const ModelLaunch& other) { return other.shape.block != launch.shape.block; };
  if (survey.variant().rule.block || std::ranges::none_of(launch.others, differs)) return false;
  try {
    Recipe recipe = survey.recipe();
    recipe.push_back({"block-shape", {std::to_string(kUsualThreads)}});
    return launch.is_taken_by(apply_recipe(*survey.variant().kernel, recipe).rule);
  } catch (const Refused&) {
    return false;
  }
}

Recipe block_shape_steps(const Survey& survey, const Dim3& block) {
  const Recipe steps{{"block-shape", {std::to_string(block.x), std::to_string(block.y), std::to_string(block.z)}}};
  return serves_all_blocks(survey) ? steps : with_fixed_block(survey, steps);
}

void propose_block_shapes(Survey& survey) {
  const Variant& variant = survey.variant();
  const std::optional<LaunchShape> shape = variant.rule.apply(survey.launch().shape);
  if (!shape || variant.rule.merged_threads.volume() > 1 || variant.rule.packed ||
      find_trait(variant.body, kBarrier | kWarpExchange | kOwnBlock))
    return;
  const Dim3& block = shape->block;
  std::vector<Dim3> blocks;
  if (used_axes(*shape) > 1) {
    for (const unsigned x : {32U, 64U, 128U}) blocks.push_back({x, kUsualThreads / x, 1});
    blocks.push_back({kWarpSize, 4, 1});
  } else if (block.x < kUsualThreads / 2 || block.x > 2 * kUsualThreads || block.x % kWarpSize != 0) {
    blocks = {{kUsualThreads / 2, 1, 1}, {kUsualThreads, 1, 1}};
  }
  // Smaller blocks reach more multiprocessors.
  if (survey.knows_launch() && shape->grid.volume() < 4 * kMultiprocessors) {
    for (const unsigned threads : {32U, 64U, 128U})
      if (threads < block.volume()) blocks.push_back({threads, 1, 1});
    // Where whole warps cannot reach them all, parts of one each get a cache of their own.
    for (const unsigned threads : {8U, 16U})
      if (threads < block.volume() && shape->grid.volume() * block.volume() <= threads * kMultiprocessors)
        blocks.push_back({threads, 1, 1});
  } else if (survey.knows_launch() && blocks.empty()) {
    blocks = {{kUsualThreads / 2, 1, 1}, {kUsualThreads, 1, 1}, {2 * kUsualThreads, 1, 1}};
  }
  for (const Dim3& other : blocks) {
    if (other == block && !serves_all_blocks(survey)) continue;
    const Recipe steps = block_shape_steps(survey, other);
    // Without a measured launch, only the model can tell shapes apart.
    if (survey.knows_launch() || survey.relative_cost(steps).value_or(1) < 1)
      survey.refine(steps, "the kernel does not depend on its block's shape");
  }
}

std::vector<Recipe> coalescing_steps(Survey& survey) {
  constexpr double kLeastGain = 0.9;
  if (survey.variant().rule.passes_grid() || survey.variant().rule.axes != LaunchRule::kSameAxes) return {};
  for (const int axis : {1, 2}) {
    const bool helps = std::ranges::any_of(survey.traffic(), [&](const Traffic& traffic) {
      const Access& access = *traffic.access;
      return access.space == Space::kGlobal && traffic.excess() > 1 &&
             thread_stride(access.address, axis) == access.type->bytes;
    });
    const Recipe remap{{"remap", {std::string(1, "xyz"[axis])}}};
    const std::optional<Variant> remapped = helps ? survey.with(remap) : std::nullopt;
    if (!remapped) continue;
    std::vector<Recipe> recipes{remap};
    for (Recipe steps : wider_blocks(survey, remapped->rule.tuned_block(survey.launch().shape.block))) {
      steps.push_back(remap[0]);
      recipes.push_back(steps);
    }
    std::erase_if(recipes, [&](const Recipe& steps) { return survey.relative_cost(steps).value_or(1) > kLeastGain; });
    if (!recipes.empty()) return recipes;
  }
  return {};
}

void propose_remaps(Survey& survey) {
  for (const Recipe& steps : coalescing_steps(survey))
    survey.propose(steps, "a warp's accesses are strided, and another axis has the unit stride");
}

}  // namespace autotune::rewriter

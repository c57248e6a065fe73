// specialize(block,16,16,1) block-shape(64,4,1)
//
//   int x = blockIdx.x * blockDim.x + threadIdx.x;   ->   const unsigned position_x = blockIdx.x * 64 + threadIdx.x;
//                                                         if (position_x >= original_grid.x * 16) return;
//                                                         int x = position_x;
//
// The same threads run in blocks of another shape, and each computes where it stood in the original launch. They must
// be independent: no barrier, shared memory or warp operation.
#include "rewriter/rewrites/block_shape.h"

#include <fmt/format.h>

#include "rewriter/analysis/warp.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/positions.h"
#include "rewriter/rewrites/specialize.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr unsigned kUsualThreads = 256;

void apply(const Step& step, Variant& variant) {
  using build::binary;
  const Dim3 shape = block_argument(step, 0);
  const Dim3 old = required_block(step, variant);

  const NodePtr body = body_with_positions(variant);
  refuse_dependent_threads(body, "belongs to a block of the original's shape");
  if (shape.volume() > variant.kernel->most_threads) refuse({}, "the kernel's __launch_bounds__ allow fewer threads");

  const Nodes old_sizes{variant.block_size(0), variant.block_size(1), variant.block_size(2)};
  variant.rule.reshaped = shape;
  Positions positions;
  Nodes prelude{build::comment(fmt::format("The same threads, in blocks of {} x {} x {}.", shape.x, shape.y, shape.z))};
  Nodes beyond;
  for (int axis = 0; axis < 3; ++axis) {
    const NodePtr grid = original_grid(variant, axis);
    if (shape[axis] == old[axis]) continue;
    const VariablePtr variable = position_variable(variant, std::string("position_") + "xyz"[axis]);
    const NodePtr position = build::value_of(variable);
    const NodePtr& size = old_sizes[axis];
    positions.at(axis) = {binary(position, "%", size), binary(position, "/", size), size, grid, position};
    prelude.push_back(build::declaration(variable, global_position(variant, axis)));
    if (old[axis] % shape[axis] != 0)
      beyond.push_back(build::if_else(binary(position, ">=", binary(grid, "*", size)), build::jump(Kind::kReturn)));
  }
  prelude.insert(prelude.end(), beyond.begin(), beyond.end());
  variant.body = build::with_prelude(replace_positions(body, positions, old), prelude);
}

// The axes along which the launch has several threads.
int used_axes(const LaunchShape& shape) {
  return shape.grid.z * shape.block.z > 1 ? 3 : shape.grid.y * shape.block.y > 1 ? 2 : 1;
}

void propose(Survey& survey) {
  const Variant& variant = survey.variant();
  const std::optional<LaunchShape> shape = variant.rule.apply(survey.launch().shape);
  if (!shape || variant.rule.merged_threads.volume() > 1 || find_trait(variant.body, kBarrier | kWarpExchange)) return;
  const Dim3& block = shape->block;
  std::vector<Dim3> blocks;
  if (used_axes(*shape) > 1) {
    for (const unsigned x : {32U, 64U, 128U}) blocks.push_back({x, kUsualThreads / x, 1});
    blocks.push_back({kWarpSize, 4, 1});
  } else if (block.x < kUsualThreads / 2 || block.x > 2 * kUsualThreads || block.x % kWarpSize != 0) {
    blocks = {{kUsualThreads / 2, 1, 1}, {kUsualThreads, 1, 1}};
  }
  for (const Dim3& other : blocks) {
    if (other == block) continue;
    const Recipe steps = block_shape_steps(survey, other);
    // Without a measured launch, only the model can tell shapes apart.
    if (!survey.launch().arguments.empty() || survey.relative_cost(steps).value_or(1) < 1)
      survey.refine(steps, "the kernel does not depend on its block's shape");
  }
}

}  // namespace

Recipe block_shape_steps(const Survey& survey, const Dim3& block) {
  return with_fixed_block(
      survey, {{"block-shape", {std::to_string(block.x), std::to_string(block.y), std::to_string(block.z)}}});
}

std::vector<Recipe> wider_blocks(const Survey& survey, const Dim3& block) {
  if (block.x >= kWarpSize || find_trait(survey.variant().body, kBarrier)) return {};
  return {block_shape_steps(survey, {2 * kWarpSize, kUsualThreads / (2 * kWarpSize), 1})};
}

const Rewrite kBlockShape{"block-shape", "block-shape(X,Y,Z)", 1, 3, propose, apply, nullptr, false};

}  // namespace autotune::rewriter

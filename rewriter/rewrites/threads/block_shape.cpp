// specialize(block,16,16,1) block-shape(64,4,1)
//
//   int x = blockIdx.x * blockDim.x + threadIdx.x;   ->   const unsigned position_x = blockIdx.x * 64 + threadIdx.x;
//                                                         if (position_x >= original_grid.x * 16) return;
//                                                         int x = position_x;
//
// The same threads run in blocks of another shape, and each computes where it stood in the original launch. They must
// be independent: no barrier, shared memory or warp operation. With no fixed block, the kernel may know only its
// position in the grid, and then the step serves a launch with any block.

#include <fmt/format.h>

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/threads/any_block.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

void apply(const Step& step, Variant& variant) {
  using build::binary;
  const Dim3 shape = block_argument(step, 0);
  const NodePtr body = body_with_positions(variant);
  refuse_dependent_threads(body, "belongs to a block of the original's shape");
  if (shape.volume() > variant.kernel->most_threads) refuse({}, "the kernel's __launch_bounds__ allow fewer threads");

  if (!variant.rule.block) take_any_block(variant, body);
  const Dim3 old = variant.tuned_block().value();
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
    const NodePtr end = old[axis] == 1 ? grid : binary(grid, "*", size);
    if (old[axis] % shape[axis] != 0)
      beyond.push_back(build::if_else(binary(position, ">=", end), build::jump(Kind::kReturn)));
  }
  prelude.insert(prelude.end(), beyond.begin(), beyond.end());
  variant.body = build::with_prelude(replace_positions(body, positions, old), prelude);
}

}  // namespace

const Rewrite kBlockShape{"block-shape", "block-shape(X,Y,Z)", 1, 3, apply, false};

}  // namespace autotune::rewriter

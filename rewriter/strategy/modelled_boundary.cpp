#include "rewriter/strategy/modelled_boundary.h"

#include <algorithm>

#include "rewriter/analysis/hardware.h"
#include "rewriter/model/inference/dimensions.h"
#include "rewriter/strategy/order.h"

namespace autotune::rewriter {

Boundary modelled_boundary(const ParsedKernel& kernel, const ModelLaunch& launch, const Recipe& recipe) {
  constexpr std::uint64_t kBusyThreads = 256;  // on each multiprocessor
  constexpr std::int64_t kLongLoop = 32;
  const LaunchRule rule = apply_recipe(kernel, recipe).rule;
  const LaunchShape& shape = launch.shape;
  const bool is_meant = !launch.arguments.empty();
  const auto capped = [&]<class T>(T least, T own) { return is_meant ? std::min(least, own - own / 8) : least; };

  // One whole tuned block along each axis, and enough of them for every multiprocessor.
  Boundary boundary;
  LaunchRule unpacked = rule;
  unpacked.packed.reset();
  const Dim3 tuned = unpacked.tuned_block(shape.block);
  std::uint64_t merged = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint64_t factor =
        std::uint64_t{rule.merged[axis]} * rule.merged_blocks[axis] * rule.merged_threads[axis];
    const int own = static_cast<int>(rule.axes[axis]);
    const std::uint64_t least = capped(factor * tuned[axis], std::uint64_t{shape.grid[own]} * shape.block[own]);
    if (least > shape.block[own]) boundary.threads_along[own] = least;
    merged *= factor;
  }
  if (merged > 1) {
    boundary.threads = capped(kMultiprocessors * std::max(tuned.volume(), kBusyThreads) * merged,
                              shape.grid.volume() * shape.block.volume());
    // A launch along x alone needs no second figure.
    if (shape.grid.volume() == shape.grid.x && shape.block.volume() == shape.block.x) boundary.threads_along = {};
  }
  // Staging a tile pays only over many iterations.
  if (std::ranges::count(recipe, kStage.name, &Step::rewrite) == 0) return boundary;
  for (const Dimension& dimension : dimensions_of(kernel, launch, rule)) {
    if (!dimension.size || dimension.axes != 0) continue;
    boundary.sizes.push_back(*dimension.size);
    boundary.sizes.back().least.value = capped(kLongLoop, dimension.size->least.value);
  }
  return boundary;
}

}  // namespace autotune::rewriter

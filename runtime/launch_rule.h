// How a launch of the original kernel becomes a launch of a tuned one. This header has no dependencies in the
// project: the rewriter prints a host function from a rule, and the tuner evaluates the same rule.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace autotune {

struct Dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  unsigned& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  unsigned operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes = 0;
};

struct LaunchRule {
  // Up to here a thread's position along an axis is the same number in every type that kernels compute it in.
  static constexpr std::uint64_t kMostThreadsPerAxis = 0x7fffffff;

  // Along each axis, how many of the original's threads one tuned thread stands for. The block keeps its shape and
  // the grid shrinks.
  Dim3 merged;

  bool keeps_launch() const { return merged.volume() == 1; }

  // The tuned kernel then has one more parameter, before the others: the original grid, as a dim3.
  bool passes_grid() const { return !keeps_launch(); }

  // Nothing where the original kernel must run instead.
  std::optional<LaunchShape> apply(LaunchShape shape) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (merged[axis] == 1) continue;
      if (shape.block[axis] % merged[axis] != 0) return std::nullopt;
      if (std::uint64_t{shape.grid[axis]} * shape.block[axis] > kMostThreadsPerAxis) return std::nullopt;
      shape.grid[axis] = (shape.grid[axis] + merged[axis] - 1) / merged[axis];
    }
    return shape;
  }
};

}  // namespace autotune

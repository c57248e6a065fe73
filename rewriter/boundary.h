// What the tuner needs to find the launches on which a variant pays, and to write them into its recipe.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rewriter/kernel_info.h"
#include "rewriter/recipe.h"
#include "runtime/launch_rule.h"

namespace autotune::rewriter {

using Boundary = LaunchRule::Boundary;

// One way in which a launch can be smaller: a size argument, an axis of the grid, or a size with the axes that cover
// it.
struct Dimension {
  std::optional<Boundary::Size> size;  // with the launch's own value
  unsigned axes = 0;                   // one bit an axis, from x
  std::int64_t granule = 1;            // the size must stay a multiple of it, or a vector access could be misaligned
};

inline constexpr std::string_view kBoundaryStep = "at-least";
inline constexpr std::string_view kUpperBoundaryStep = "at-most";
// Its targets, beside the arguments. No argument can have one of these names.
inline constexpr const char* kAllThreads = "all-threads";
inline constexpr std::array kThreadsAlong{"x-threads", "y-threads", "z-threads"};

// The argument as a size of a boundary, with the value 0. Nothing if it is no integer that a size could be.
std::optional<Boundary::Size> as_size(std::size_t parameter, const ScalarField& field);

// The steps that give a variant this boundary. None for one that admits every launch.
Recipe boundary_steps(const KernelInfo& info, const Boundary& boundary);

bool has_boundary_steps(const Recipe& recipe);

// Whether the recipe spends work or registers that only an idle GPU has to spare.
bool suits_only_few_threads(const Recipe& recipe, const LaunchShape& tuned_on);

// As in `n` or `A.width`.
const std::string& size_name(const KernelInfo& info, const Boundary::Size& size);

// As in "4096 threads along x, and n >= 64". Empty for a boundary that admits every launch.
std::string describe_boundary(const KernelInfo& info, const Boundary& boundary);

}  // namespace autotune::rewriter

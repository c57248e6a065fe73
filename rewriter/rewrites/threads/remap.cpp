// remap(y)
//
//   int row = blockIdx.x * blockDim.x + threadIdx.x;   ->   int row = blockIdx.y * blockDim.y + threadIdx.y;
//   int col = blockIdx.y * blockDim.y + threadIdx.y;        int col = blockIdx.x * blockDim.x + threadIdx.x;
//
// The axis changes places with x, in the kernel and in its launch, so that a warp's lanes walk the unit stride. Each
// block keeps its threads, but they fall into other warps, so nothing may rely on which threads share one.

#include <fmt/format.h>

#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

void apply(const Step& step, Variant& variant) {
  const int other = axis_argument(step, step.arguments[0]);
  if (other == 0) throw InputError(fmt::format("in '{}', either y or z changes places with x", to_string({step})));
  const NodePtr body = body_with_positions(variant);
  refuse_traits(body, kWarpExchange | kOwnBlock, "relies on which threads share a warp");
  refuse_waiting(body);
  if (variant.rule.reshaped) refuse({}, "an earlier step has given the block its shape");

  const std::optional<Dim3> block = variant.tuned_block();
  std::swap(variant.rule.axes.x, variant.rule.axes[other]);
  Positions positions;
  for (const int axis : {0, other}) {
    const int now = other - axis;
    positions.at(axis) = {build::builtin(Builtin::kThreadIdx, now), build::builtin(Builtin::kBlockIdx, now),
                          build::builtin(Builtin::kBlockDim, now), build::builtin(Builtin::kGridDim, now)};
  }
  const std::string note = fmt::format(
      "The original's x and {0} have changed places, so that a warp runs along its {0}.", step.arguments[0]);
  variant.body = build::with_prelude(replace_positions(body, positions, block), {build::comment(note)});
}

}  // namespace

const Rewrite kRemap{"remap", "remap(y) or remap(z)", 1, 1, apply, false};

}  // namespace autotune::rewriter

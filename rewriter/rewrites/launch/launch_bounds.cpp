// specialize(block,128,1,1) launch-bounds(8)
//
//   __global__ void Kernel(...)   ->   __global__ void __launch_bounds__(128, 8) Kernel_tuned(...)
//
// The compiler then uses as many registers as let that many blocks share a multiprocessor, and no more. A larger block
// could not be launched, so the block must be fixed. How many blocks fit depends on the architecture, so any other than
// the one that was tuned for runs the original.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/emit/diff/signature.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

// Of a multiprocessor, on the GPUs that have the most.
constexpr int kMostBlocks = 32;

void apply(const Step& step, Variant& variant) {
  const int blocks = number_argument(step, 0, 1, kMostBlocks);
  const Definition& definition = variant.kernel->definition;
  if (!variant.tuned_block()) throw InputError("launch-bounds needs a fixed block, as from specialize(block,128,1,1)");

  if (definition.copy_obstacle) throw Refused(*definition.copy_obstacle);
  if (definition.whole.text().find("__maxnreg__") != std::string_view::npos)
    refuse({}, "the kernel limits its registers with __maxnreg__");
  if (variant.kernel->has_launch_bounds && !written_launch_bounds(definition))
    refuse({}, "a macro or another declaration gives the kernel its __launch_bounds__");
  const Architecture& architecture = variant.kernel->architecture;
  if (const std::int64_t most = architecture.blocks_that_fit(*variant.tuned_block()); blocks > most) {
    refuse({}, fmt::format("a multiprocessor of sm_{} holds at most {} blocks of {} threads", architecture.number, most,
                           variant.tuned_block()->volume()));
  }
  variant.least_blocks = blocks;
}

}  // namespace

const Rewrite kLaunchBounds{"launch-bounds", "launch-bounds(BLOCKS)", 1, 1, apply, false};

}  // namespace autotune::rewriter

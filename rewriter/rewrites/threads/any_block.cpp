#include "rewriter/rewrites/threads/any_block.h"

#include <fmt/format.h>

#include "rewriter/emit/code/positions.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

void take_any_block(Variant& variant, const NodePtr& body) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto reads_thread = [&](const Node& node) {
      return node.is(Kind::kBuiltin) && node.axis == axis && node.builtin == Builtin::kThreadIdx;
    };
    if (!find_node_or_in_callees(body, reads_thread)) continue;
    if (const NodePtr use = find_use_of_blocks(body, axis))
      refuse(use->line,
             fmt::format("{} depends on the block's shape, which specialize(block,X,Y,Z) would fix", use->text));
    variant.rule.is_flat.at(variant.rule.axes[axis]) = true;
  }
  // The host function would run the tuned kernel for a launch that must fail.
  if (variant.kernel->most_threads < LaunchRule::kLargestBlock.x)
    refuse({}, "the kernel has __launch_bounds__, so it needs specialize(block,X,Y,Z)");
  variant.rule.block = Dim3{};
  // The kernel gets the number of threads along those axes in place of the number of blocks.
  if (variant.rule.has_flat_axes()) variant.grid_parameter = variant.local_name("original_threads");
}

}  // namespace autotune::rewriter

// specialize(block,16,1,1) pack(x,8)
//
//   __shared__ float row[16];    ->   const unsigned block_x = blockIdx.x * 8 + threadIdx.y;
//   row[threadIdx.x] = ...;           if (block_x >= original_grid.x) return;
//   __syncthreads();                  __shared__ float row[8][16];
//                                     row[threadIdx.y][threadIdx.x] = ...;
//                                     __syncwarp();
//
// Blocks of at most a warp run as the rows of one larger block. Each lies within one warp, so its barriers become that
// warp's. Blocks that share a warp may run any numbers of them: every __syncwarp() meets any other, and waits for no
// lane that has returned. A block of one thread, as merge can leave, needs no barrier, and its shared memory is
// private where it can be.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/hardware.h"
#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {
namespace {

using build::binary;

void refuse_unfit(const Variant& variant, const NodePtr& body, const Dim3& block) {
  if (block.volume() > kWarpSize) refuse({}, "the block has more threads than a warp");
  refuse_traits(body, kOwnBlock, "relies on the block's threads being the original's");
  if (2 * block.volume() <= kWarpSize) refuse_traits(body, kWarpExchange, "relies on which threads share a warp");
  refuse_waiting_beyond_warps(variant, body);
  if (std::ranges::any_of(variant.helpers, [](const auto& entry) { return entry.second.reads_position; }))
    refuse({}, "another step has written a function that reads threadIdx");
  for (const VariablePtr& array : shared_variables(body)) {
    refuse_hidden_use(*array);
    if (array->type->bytes == 0) refuse(array->line, "dynamic shared memory needs the step specialize(shared,BYTES)");
    if (const NodePtr mention = mention_in_callees(body, *array))
      refuse(mention->line,
             fmt::format("'{}' is used in a function that cannot be written out in the kernel", array->name));
  }
}

NodePtr with_warp_barriers(const NodePtr& body, bool is_one_thread) {
  NodePtr result = transform(body, [&](const Node& was, const NodePtr& now) {
    if (!is_barrier(was)) return now;
    if (is_one_thread) return build::empty();
    return build::statement(build::call("__syncwarp", {}, bool_type(), kWarpExchange | kFence));
  });
  refuse_traits(result, kBarrier, "cannot become a warp's");
  return result;
}

// Atomics need shared or global memory, and so may the library's other functions that take a pointer.
bool must_stay_shared(const Analysis& analysis, const Variable& array) {
  return std::ranges::any_of(analysis.accesses, [&](const Access& access) {
    return !access.object && (access.space == Space::kUnknown || access.variable == &array);
  });
}

NodePtr with_own_shared(const Variant& variant, const NodePtr& body, const NodePtr& count, const VariablePtr& row) {
  NodePtr result = body;
  std::map<const Variable*, std::vector<LeadingDimension>> added;
  for (const VariablePtr& array : shared_variables(body)) {
    if (variant.tuned_block()->x == 1 && can_be_private(body, *array) &&
        !must_stay_shared(facts_of(variant, body), *array)) {
      result = with_private_shared(result, array);
    } else {
      added[array.get()] = {{count, row}};
    }
  }
  return with_shared_copies(result, added);
}

NodePtr lane() { return build::builtin(Builtin::kThreadIdx, 0); }

NodePtr number(std::uint64_t value) { return build::constant(static_cast<std::int64_t>(value)); }

Positions positions_in_row(Variant& variant, const NodePtr& body, const Dim3& block, Nodes& prelude) {
  const unsigned used = effects_of(body).thread_axes;
  Positions positions;
  std::uint64_t stride = 1;
  for (int axis = 0; axis < 3; stride *= block[axis++]) {
    NodePtr thread = stride > 1 ? binary(lane(), "/", number(stride)) : lane();
    if (stride * block[axis] < block.volume()) thread = binary(thread, "%", number(block[axis]));
    if (block[axis] == 1 && (used >> axis & 1)) {
      // Compilers warn of some comparisons with a constant zero.
      const VariablePtr zero =
          build::variable(variant.local_name(std::string("thread_") + "xyz"[axis]), unsigned_type());
      prelude.push_back(build::declaration(zero, number(0)));
      thread = build::value_of(zero);
    }
    positions.at(axis) = {.thread = thread, .block_size = variant.block_size(axis)};
  }
  return positions;
}

void apply(const Step& step, Variant& variant) {
  const int axis = axis_argument(step, step.arguments[0]);
  const Dim3 block = required_block(step, variant);
  const int blocks = number_argument(step, 1, 1, static_cast<int>(LaunchRule::kLargestBlock.y));
  const NodePtr body = inline_calls(variant, body_with_positions(variant), [](const Function& function) {
    return find_node_or_in_callees(function.body, &Node::names_shared) != nullptr;
  });
  refuse_unfit(variant, body, block);

  Nodes prelude{build::comment(fmt::format("Each row of this block does the work of a block of {} thread{}.",
                                           block.volume(), block.volume() == 1 ? "" : "s"))};
  Positions positions = positions_in_row(variant, body, block, prelude);
  const NodePtr count = variant.constant("packed_blocks", blocks, int_type());
  const VariablePtr row = position_variable(variant, "packed");
  if (blocks > 1) {
    prelude.push_back(build::declaration(row, build::builtin(Builtin::kThreadIdx, 1)));
    const VariablePtr own = position_variable(variant, std::string("block_") + "xyz"[axis]);
    positions.at(axis)->block = build::value_of(own);
    positions.at(axis)->grid_size = logical_grid(variant, axis);
    prelude.push_back(build::declaration(
        own, binary(binary(build::builtin(Builtin::kBlockIdx, axis), "*", count), "+", build::value_of(row))));
    prelude.push_back(
        build::if_else(binary(build::value_of(own), ">=", logical_grid(variant, axis)), build::jump(Kind::kReturn)));
  }
  variant.rule.packed.emplace()[axis] = blocks;
  const Dim3 tuned = *variant.tuned_block();
  if (tuned.volume() > variant.kernel->most_threads)
    refuse({}, "the block would have more threads than the kernel allows");
  if (tuned.x > block.volume())
    prelude.push_back(build::if_else(binary(lane(), ">=", number(block.volume())), build::jump(Kind::kReturn)));

  NodePtr packed = with_warp_barriers(replace_positions(body, positions, block), block.volume() == 1);
  if (blocks > 1) packed = with_own_shared(variant, packed, count, row);
  variant.body = build::block({build::sequence(prelude), build::sequence(build::flat_statements(packed))});
}

}  // namespace

const Rewrite kPack{"pack", "pack(AXIS,BLOCKS)", 2, 2, apply, false};

}  // namespace autotune::rewriter

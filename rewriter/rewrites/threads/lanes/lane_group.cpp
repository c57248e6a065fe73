#include "rewriter/rewrites/threads/lanes/lane_group.h"

#include <fmt/format.h>

#include "rewriter/analysis/definitions.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/rewrites/threads/lanes/own_filling.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using build::binary;

constexpr unsigned kRoomyThreads = 128;

// Nothing where the block must stay whole, and can grow.
std::optional<Filling> filling_for(const Variant& variant, const std::set<NodePtr>& loops,
                                   std::uint64_t grown_threads) {
  try {
    Filling filling = find_filling(variant);
    for (const std::set<NodePtr>* statements : {&filling.fills, &filling.sources}) {
      for (const NodePtr& statement : *statements)
        for (const NodePtr& loop : loops)
          if (contains(statement, loop)) refuse(loop->line, "the loop's work goes into shared memory");
    }
    return filling;
  } catch (const Refused& refused) {
    if (grown_threads <= variant.kernel->most_threads) return std::nullopt;
    Refusal refusal = refused.refusal();
    refusal.reason += fmt::format(", and the block cannot grow to {} threads", grown_threads);
    throw Refused(refusal);
  }
}

}  // namespace

LaneGroup::LaneGroup(Variant& variant, int count, const std::set<NodePtr>& loops, Block wish)
    : Team(variant, count, "lanes", "lane"), stores_(variant), group_(position_variable(variant, "group")) {
  const Dim3 block = variant.tuned_block().value();
  const bool cooperates =
      find_trait(variant.body, kBarrier) || find_node_or_in_callees(variant.body, &Node::names_shared);
  has_roomy_block_ = wish == Block::kRoomy && !cooperates && block.volume() == block.x &&
                     (block.x < kRoomyThreads || block.x % count != 0) && variant.kernel->most_threads >= kRoomyThreads;
  if (!has_roomy_block_ && block.x % count != 0)
    refuse({}, fmt::format("the block's size along x is no multiple of {}", count));
  refuse_traits(variant.body, kWarpExchange, "ties the threads together");
  if (!cooperates) return;
  filling_ = filling_for(variant, loops, block.volume() * count);
  grows_block_ = !filling_;
}

NodePtr LaneGroup::mask() const { return build::value_of(group_); }

NodePtr LaneGroup::meeting() const {
  const NodePtr call = build::call("__syncwarp", {mask()}, bool_type(), kWarpExchange | kFence);
  return with_role(build::statement(call), Role::kMeeting);
}

NodePtr LaneGroup::combined(const Combinations& combinations) const { return butterfly(combinations, mask(), count()); }

NodePtr LaneGroup::with_single_stores(const NodePtr& body, std::set<const Node*> shared) {
  OwnFilling own{body};
  if (filling_) {
    filler_ = position_variable(variant_, "filler");
    own = with_own_filling(variant_, body, *filling_, filler_);
  }
  shared.merge(own.fills);
  return stores_.guarded(own.body, {.spared = shared, .guard = [&](const NodePtr& store) { return by_leader(store); }});
}

NodePtr LaneGroup::as_kernel(const NodePtr& body) {
  const auto lanes = static_cast<unsigned>(*count_->value);
  const Dim3 original = variant_.tuned_block().value();
  const NodePtr thread = build::builtin(Builtin::kThreadIdx, 0);
  const NodePtr size = variant_.block_size(0);
  const VariablePtr logical = position_variable(variant_, "logical_x");
  const NodePtr position = build::value_of(logical);
  const NodePtr grid = has_roomy_block_ || grows_block_ ? original_grid(variant_, 0) : nullptr;
  variant_.rule.spread.x = lanes;
  Positions positions;
  if (has_roomy_block_) {
    variant_.rule.reshaped = Dim3{kRoomyThreads};
    positions[0] = {binary(position, "%", size), binary(position, "/", size), size, grid, position};
  } else if (grows_block_) {
    variant_.rule.reshaped = Dim3{original.x * lanes, original.y, original.z};
    positions[0] = {.thread = binary(thread, "/", count()), .block_size = size, .global = position};
  } else {
    positions[0] = {binary(position, "%", size), binary(build::builtin(Builtin::kBlockIdx, 0), "/", count()), size,
                    binary(build::builtin(Builtin::kGridDim, 0), "/", count()), position};
  }

  const Dim3 block = variant_.tuned_block().value();
  const NodePtr in_block = block.volume() == block.x || block.x % kWarpSize == 0 ? thread : flat_thread_index();
  const NodePtr bits = build::constant((std::int64_t{1} << lanes) - 1,
                                       fmt::format("{:#x}u", (std::uint64_t{1} << lanes) - 1), unsigned_type());
  const NodePtr first = binary(binary(in_block, "%", build::constant(kWarpSize)), "-", member());
  const NodePtr placed =
      replace_positions(filling_ ? without_idle_variables(body, variant_.body) : body, positions, original);
  Nodes prelude{
      build::comment(fmt::format("A group of {} lanes does the work of one of the original's threads.", lanes))};
  const bool has_idle_groups = has_roomy_block_ && original.x * lanes % kRoomyThreads != 0;
  if (has_idle_groups || mention_of(placed, *logical))
    prelude.push_back(build::declaration(logical, binary(global_position(variant_, 0), "/", count())));
  if (has_idle_groups) {
    const NodePtr end = original.x == 1 ? grid : binary(grid, "*", size);
    prelude.push_back(build::if_else(duplicate(binary(position, ">=", end)), build::jump(Kind::kReturn)));
  }
  prelude.push_back(build::declaration(member_, build::cast(int_type(), binary(thread, "%", count()))));
  prelude.push_back(
      build::declaration(group_, lanes == kWarpSize ? bits : binary(bits, "<<", build::parenthesized(first))));
  if (!filler_ || !mention_of(placed, *filler_)) return build::with_prelude(placed, prelude);
  prelude.push_back(build::comment("Each block still fills its shared memory as the original's whole block does."));
  // The variable has only kept the thread's true position from being replaced above.
  return build::with_prelude(duplicate(substitute(placed, filler_.get(), thread)), prelude);
}

}  // namespace autotune::rewriter

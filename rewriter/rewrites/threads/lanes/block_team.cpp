#include "rewriter/rewrites/threads/lanes/block_team.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/barriers.h"
#include "rewriter/emit/code/positions.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

using build::binary;
using build::constant;
using build::value_of;

NodePtr element(const VariablePtr& array, const NodePtr& index) {
  return build::subscript(build::name(array), duplicate(index));
}

NodePtr store(const VariablePtr& array, const NodePtr& index, const NodePtr& object) {
  return build::statement(build::assign(element(array, index), "=", build::load(duplicate(object))));
}

NodePtr fetch(const NodePtr& object, const VariablePtr& array, const NodePtr& index) {
  return build::statement(build::assign(duplicate(object), "=", build::load(element(array, index))));
}

// `if (x > *most) atomicMax(most, x);` is a race that people take for harmless. Warps that read different values would
// part.
void refuse_peeks(const Variant& variant) {
  const std::vector<Access>& accesses = facts_of(variant).accesses;
  for (const Access& read : accesses) {
    const auto changes_it = [&](const Access& other) {
      return other.is_atomic && other.address.base() == read.address.base();
    };
    if (!read.is_atomic && read.reads && read.space == Space::kGlobal && std::ranges::any_of(accesses, changes_it))
      refuse(read.line,
             fmt::format("other threads' atomics may change '{}' while a team's warps read it", name_of(read)));
  }
}

}  // namespace

BlockTeam::BlockTeam(Variant& variant, int count, Unit unit, const std::set<NodePtr>& loops)
    : Team(variant, count, "members", "member"), stores_(variant), slot_(position_variable(variant, "slot")) {
  if (unit == Unit::kWarps) {
    choose_warps(loops);
  } else {
    refuse_dependent_threads(variant.body, "each thread of the original is to get a block of its own");
  }
  refuse_peeks(variant);
  if (const std::uint64_t threads = unit_.volume() * count;
      threads > variant.kernel->most_threads || (!is_one_thread() && unit_.z * count > LaunchRule::kLargestBlock.z))
    refuse({}, fmt::format("the block cannot grow to {} threads", threads));
}

void BlockTeam::choose_warps(const std::set<NodePtr>& loops) {
  const NodePtr& body = variant_.body;
  const Dim3 block = variant_.tuned_block().value();
  if (block.volume() % kWarpSize != 0) refuse({}, "the block does not consist of whole warps");
  const bool cooperates = find_trait(body, kBarrier) || find_node_or_in_callees(body, &Node::names_shared);
  among_ = cooperates || block.x % kWarpSize != 0 ? Among::kBlock : Among::kWarp;
  unit_ = among_ == Among::kBlock ? block : Dim3{kWarpSize};

  // Another warp, which runs the same code, may have other lanes active.
  const auto asks_for_lanes = [](const Node& node) {
    return (node.traits & kWarpExchange) && node.text == "__activemask";
  };
  if (const NodePtr call = find_node_or_in_callees(body, asks_for_lanes))
    refuse(call->line, "__activemask may give each warp another answer");
  const auto needs_all = [&](const Node& node) {
    return node.is(Kind::kReturn) || std::ranges::count(loops, &node, &NodePtr::get) > 0;
  };
  if (const NodePtr parting = divergence_before(variant_, among_, needs_all)) {
    refuse(parting->line,
           fmt::format("a {}'s threads may part here, and would not all get to the barrier after the loop",
                       among_ == Among::kWarp ? "warp" : "block"));
  }
}

NodePtr BlockTeam::meeting() const { return with_role(barrier(), Role::kMeeting); }

VariablePtr BlockTeam::shared_parts(const NodePtr& object, std::int64_t size) const {
  return std::make_shared<Variable>(Variable{.name = variant_.local_name(root_variable(object)->name + "_parts"),
                                             .type = array_of(plain_number(*object->type), size),
                                             .line = root_variable(object)->line,
                                             .storage = Storage::kShared});
}

// The first barrier keeps the arrays from the readers of an earlier run of these statements.
NodePtr BlockTeam::combined(const Combinations& combinations) const {
  return is_one_thread() ? combined_in_block(combinations) : combined_across_warps(combinations);
}

// Each warp combines its lanes, and then each combines all the warps.
NodePtr BlockTeam::combined_in_block(const Combinations& combinations) const {
  const std::int64_t warps = *count_->value / kWarpSize;
  const NodePtr all = constant(0xffffffff, "0xffffffffu", unsigned_type());
  Nodes arrays;
  Nodes stores;
  Nodes fetches;
  for (const Combination& combination : combinations) {
    for (const NodePtr& object : combination.objects) {
      const VariablePtr parts = shared_parts(object, warps);
      arrays.push_back(build::shared_declaration(parts));
      stores.push_back(store(parts, binary(member(), "/", constant(kWarpSize)), object));
      fetches.push_back(fetch(object, parts, binary(member(), "%", constant(warps))));
    }
  }
  const NodePtr is_first_lane = binary(binary(member(), "%", constant(kWarpSize)), "==", constant(0));
  return build::sequence({butterfly(combinations, all, constant(kWarpSize)), build::sequence(arrays), barrier(),
                          build::if_else(is_first_lane, build::body(stores)), barrier(), build::sequence(fetches),
                          butterfly(combinations, all, constant(warps))});
}

// The leader combines the members' parts in their order, and passes the whole on.
NodePtr BlockTeam::combined_across_warps(const Combinations& combinations) const {
  const NodePtr size = constant(static_cast<std::int64_t>(unit_.volume()));
  const VariablePtr other = build::variable(variant_.local_name("other"), int_type());
  const NodePtr others_slot = binary(value_of(slot_), "+", binary(value_of(other), "*", size));
  Nodes arrays;
  Nodes stores;
  Nodes merges;
  Nodes fetches;
  for (const auto& [objects, merge] : combinations) {
    Nodes others;
    for (const NodePtr& object : objects) {
      const VariablePtr parts = shared_parts(object, *size->value * *count_->value);
      arrays.push_back(build::shared_declaration(parts));
      stores.push_back(store(parts, value_of(slot_), object));
      others.push_back(build::load(element(parts, others_slot)));
      fetches.push_back(fetch(object, parts, binary(value_of(slot_), "%", size)));
    }
    merges.push_back(merge(others));
  }
  const NodePtr gathering = build::loop(build::declaration(other, constant(1)), binary(value_of(other), "<", count()),
                                        build::increment("++", build::name(other)), build::body(merges));
  return build::sequence({build::sequence(arrays), barrier(), build::sequence(stores), barrier(),
                          build::if_else(is_leader(), build::block({gathering, duplicate(build::sequence(stores))})),
                          barrier(), build::sequence(fetches)});
}

NodePtr BlockTeam::with_single_stores(const NodePtr& body, std::set<const Node*> shared) {
  return stores_.guarded(
      body, {.spared = std::move(shared),
             .guard = [&](const NodePtr& statement) { return by_leader(statement); },
             .may_enter = [&](const Node& node) { return is_one_thread() || keeps_together(variant_, node, among_); }});
}

NodePtr BlockTeam::as_kernel(const NodePtr& body) {
  const Dim3 old = variant_.tuned_block().value();
  const auto thread = [](int along) { return build::builtin(Builtin::kThreadIdx, along); };
  Positions positions;
  std::vector<std::pair<VariablePtr, NodePtr>> variables;
  for (int along = 0; along < 3; ++along) {
    const NodePtr grid = original_grid(variant_, along);
    const NodePtr size = variant_.block_size(along);
    if (unit_[along] == old[along]) {
      if (along == axis()) positions.at(along) = {.thread = binary(thread(along), "%", size), .block_size = size};
      continue;
    }
    const VariablePtr variable = position_variable(variant_, std::string("position_") + "xyz"[along]);
    const NodePtr position = value_of(variable);
    const NodePtr block = build::builtin(Builtin::kBlockIdx, along);
    positions.at(along) = {binary(position, "%", size), binary(position, "/", size), size, grid, position};
    variables.emplace_back(
        variable, unit_[along] == 1 ? block : binary(binary(block, "*", constant(unit_[along])), "+", thread(along)));
  }
  const auto members = static_cast<unsigned>(*count_->value);
  variant_.rule.spread[axis()] = members;
  variant_.rule.reshaped = unit_;
  (*variant_.rule.reshaped)[axis()] *= members;

  const unsigned depth = unit_[axis()];
  variables.emplace_back(
      member_, build::cast(int_type(), depth == 1 ? thread(axis()) : binary(thread(axis()), "/", constant(depth))));
  variables.emplace_back(slot_, flat_thread_index());
  const NodePtr placed = replace_positions(body, positions, old);
  Nodes prelude{build::comment(
      is_one_thread()
          ? fmt::format("A block of {} threads does the work of one of the original's threads.", members)
          : fmt::format("{} threads, each in another warp, do the work of one of the original's.", members))};
  for (const auto& [variable, value] : variables)
    if (mention_of(placed, *variable)) prelude.push_back(build::declaration(variable, value));
  return build::with_prelude(placed, prelude);
}

}  // namespace autotune::rewriter

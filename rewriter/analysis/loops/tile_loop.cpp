#include "rewriter/analysis/loops/tile_loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// How many barriers of the iteration come before each of its nodes.
std::map<const Node*, int> phases_of(const NodePtr& loop) {
  std::map<const Node*, int> phases;
  int barriers = 0;
  for (const NodePtr& statement : build::flat_statements(loop->body())) {
    if (is_barrier(*statement)) {
      ++barriers;
      continue;
    }
    refuse_traits(statement, kBarrier, "is not a statement of the loop's own body");
    visit(statement, [&](const NodePtr& node) { phases[node.get()] = barriers; });
  }
  return phases;
}

// Whether each iteration makes the store, or another to the same element on the other side of a branch.
bool is_repeated(const Access& store, const std::vector<const Access*>& stores, int loop) {
  const auto is_steady = [&](const Index& index) {
    const Dependence dependence = index.dependence();
    return !dependence.loops.contains(loop) && (dependence.axes & (Dependence::kData | Dependence::kIrregular)) == 0;
  };
  const auto own = std::ranges::find(store.context, loop, &Control::loop);
  for (auto control = own + 1; control != store.context.end(); ++control) {
    const auto is_other_side = [&](const Access* other) {
      const Control& last = other->context.back();
      return other->address == store.address && other->type->bytes == store.type->bytes &&
             other->context.size() == store.context.size() && control + 1 == store.context.end() &&
             last.branch == control->branch && last.is_else != control->is_else;
    };
    if (!is_steady(control->condition) && std::ranges::none_of(stores, is_other_side)) return false;
  }
  return is_steady(store.address);
}

}  // namespace

Variables refilled_tiles(const Variant& variant, const NodePtr& loop) {
  const Analysis& analysis = facts_of(variant);
  const int number = analysis.loop_number(*loop);
  const auto jumps = [](const Node& node) {
    return node.is(Kind::kBreak) || node.is(Kind::kContinue) || node.is(Kind::kReturn);
  };
  if (const NodePtr jump = find_node(loop, jumps))
    refuse(jump->line, "a jump may skip a barrier, or a store to a tile");
  const std::map<const Node*, int> phases = phases_of(loop);
  std::vector<const Access*> stores;
  Variables tiles;
  for (const Access& access : analysis.accesses) {
    if (!access.is_in_loop(number) || !access.writes || access.space == Space::kLocal) continue;
    if (access.space != Space::kShared || !access.is_direct || access.reads ||
        root_variable(access.object) != access.variable || access.variable->type->extent == 0 ||
        !phases.contains(access.object.get()))
      refuse(access.line,
             fmt::format("beside its barriers, the loop does more to '{}' than fill a tile", name_of(access)));
    stores.push_back(&access);
    tiles.insert(access.variable);
  }
  for (const Access* store : stores) {
    refuse_unseen_users(variant, *store->variable);
    refuse_hidden_use(*store->variable);
    if (const NodePtr use = mention_in_callees(variant.body, *store->variable))
      refuse(use->line, fmt::format("a function names the tile '{}'", use->text));
    if (!is_repeated(*store, stores, number))
      refuse(store->line,
             fmt::format("an iteration may leave elements of '{}' as an earlier one stored them", name_of(*store)));
    for (const Access& other : analysis.accesses) {
      if (!may_alias(other, *store) || std::ranges::count(stores, &other) > 0) continue;
      const auto phase = phases.find(other.object.get());
      if (phase == phases.end() || phase->second <= phases.at(store->object.get()))
        refuse(other.line,
               fmt::format("'{}' is used here, and not only after an iteration has filled it", name_of(*store)));
    }
  }
  return tiles;
}

}  // namespace autotune::rewriter

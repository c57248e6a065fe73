#include "rewriter/rewrites/threads/lanes/kept_rows.h"

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// An index as `start + step * iteration`. Nothing if it is not that.
std::optional<std::pair<Index, Index>> as_line(const Index& index, const Loop& loop) {
  const Index step = index.coefficient([&](const Atom& atom) { return &atom == loop.counter; });
  const Index start = index - step * Index(loop.counter);
  const auto varies = [&](const Index& part) {
    return part.dependence().loops.contains(static_cast<int>(loop.counter->first));
  };
  return varies(start) || varies(step) ? std::nullopt : std::optional(std::pair(start, step));
}

// Whether they run together, and with headers that are spelled alike and have the same values.
bool run_alike(const Loop& one, const Loop& other) {
  const Atom* test = one.condition.atom();
  const Atom* others = other.condition.atom();
  if (one.context != other.context || !test || !others || test->op != Op::kLess || others->op != Op::kLess ||
      test->bytes != others->bytes || test->first != others->first)
    return false;
  const std::optional<CountedLoop> counted[]{as_numbered_loop(one.node), as_numbered_loop(other.node)};
  const auto is_same_type = [](const TypePtr& left, const TypePtr& right) {
    return left->bytes == right->bytes && left->is_signed == right->is_signed;
  };
  if (!counted[0] || !counted[1] || counted[0]->test != counted[1]->test ||
      !is_same_type(counted[0]->test_type, counted[1]->test_type) ||
      !is_same_type(counted[0]->counter->type, counted[1]->counter->type))
    return false;
  return std::ranges::equal(test->operands, others->operands, [&](const Index& left, const Index& right) {
    return as_line(left, one) && as_line(left, one) == as_line(right, other);
  });
}

// Indices that are equal as polynomials may still wrap around otherwise, unless they are spelled alike.
bool are_spelled_alike(const Access& one, const Loop& its_loop, const Access& other, const Loop& others_loop) {
  const NodePtr counter = build::load(as_numbered_loop(its_loop.node)->counter);
  const auto address_of = [&](const Access& access, const Loop& loop) -> NodePtr {
    const Variable* own = as_numbered_loop(loop.node)->counter->variable.get();
    const auto sites = sites_of(loop.node, Level{own, counter, counter});
    const auto site = sites.find(access.object.get());
    return site == sites.end() || !site->second.address ? nullptr : substitute(site->second.address, own, counter);
  };
  const NodePtr first = address_of(one, its_loop);
  const NodePtr second = address_of(other, others_loop);
  return first && second && same_expression(first, second);
}

}  // namespace

KeptRows::KeptRows(Variant& variant, const std::set<NodePtr>& loops, int depth) : depth_(depth) {
  const Analysis& analysis = facts_of(variant);
  const std::set<const Node*> pinned = pinned_objects(variant.body);
  const auto loop_of = [&](const Access& access) -> const Loop* {
    const auto around = std::ranges::find_if(
        loops, [&](const NodePtr& loop) { return access.is_in_loop(analysis.loop_number(*loop)); });
    return around == loops.end() ? nullptr : &analysis.loops.at(analysis.loop_number(**around));
  };
  for (const Access& access : analysis.accesses) {
    const Loop* loop = loop_of(access);
    const auto line = loop ? as_line(access.address, *loop) : std::nullopt;
    if (!line || line->second == 0 || !access.is_direct || access.space != Space::kGlobal ||
        !access.type->is_arithmetic() || access.type->is_enum || pinned.contains(access.object.get()) ||
        !has_text(access.object) || !effects_of(access.object).is_pure() ||
        std::ranges::any_of(analysis.accesses,
                            [&](const Access& other) { return other.writes && may_alias(access, other); }))
      continue;
    const auto same = std::ranges::find_if(rows_, [&](const Row& row) {
      const Access& first = *row.loads[0];
      return as_line(first.address, *loop_of(first)) == line &&
             declare(*assignable(first.type)) == declare(*assignable(access.type)) &&
             run_alike(*loop_of(first), *loop) && are_spelled_alike(first, *loop_of(first), access, *loop);
    });
    const bool is_sure = access.context.size() == loop->context.size() + 1 && !effects_of(loop->node->body()).continues;
    // A loop that stores may fail its checks, and then loads nothing.
    if (same != rows_.end()) {
      same->loads.push_back(&access);
    } else if (is_sure && !effects_of(loop->node).writes_memory) {
      rows_.push_back({.loads = {&access}});
    }
  }
  std::erase_if(rows_, [&](const Row& row) { return loop_of(*row.loads.front()) == loop_of(*row.loads.back()); });
  if (rows_.empty()) refuse({}, "no two of the loops load a row that the kernel surely leaves as it is");
  for (Row& row : rows_) {
    const Access& first = *row.loads[0];
    row.array =
        build::variable(variant.local_name(stem_of(first) + "_kept"), array_of(plain_number(*first.type), depth));
  }
}

Nodes KeptRows::declarations() const {
  Nodes statements;
  for (const Row& row : rows_) statements.push_back(build::declaration(row.array));
  return statements;
}

bool KeptRows::is_used_in(const NumberedLoop& loop) const { return !elements(loop, build::constant(0)).empty(); }

Nodes KeptRows::loads(const NumberedLoop& loop, const NodePtr& kept) const {
  Nodes statements;
  for (const auto& [array, loads] : rows_) {
    if (!loads[0]->is_in_loop(loop.number())) continue;
    const LoopSite* site = loop.site_of(*loads[0]);
    if (!site) refuse(loads[0]->line, "this element's address cannot be computed before its iteration");
    statements.push_back(build::statement(build::assign(build::subscript(build::name(array), duplicate(kept)), "=",
                                                        build::load(duplicate(site->object())))));
  }
  return statements;
}

std::map<const Node*, NodePtr> KeptRows::elements(const NumberedLoop& loop, const NodePtr& kept) const {
  std::map<const Node*, NodePtr> replacements;
  for (const auto& [array, loads] : rows_) {
    for (const Access* load : loads) {
      if (const NodePtr object = load->is_in_loop(loop.number()) ? loop.object_of(*load) : nullptr)
        replacements[object.get()] = build::subscript(build::name(array), duplicate(kept));
    }
  }
  return replacements;
}

}  // namespace autotune::rewriter

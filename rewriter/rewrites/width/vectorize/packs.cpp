#include "rewriter/rewrites/width/vectorize/packs.h"

#include <fmt/format.h>

#include <map>

#include "rewriter/emit/code/overlap_checks.h"
#include "rewriter/rewrites/width/vectorize/pack_plan.h"
#include "rewriter/rewrites/width/vectorize/pack_text.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/checks.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

NodePtr can_pack(Variant& variant, const LaneLoop& loop, const NodePtr& address, int lanes) {
  const std::string helper = variant.helper("can_pack", [](const std::string& name) {
    return fmt::format(
        "// Whether `first` is aligned for a wide access, and `last` lies `steps` elements after it.\n"
        "template <int @Lanes, class @T>\n"
        "__device__ __forceinline__ bool {}(const T* @first, const T* @last, size_t @steps = Lanes - 1) {{\n"
        "  return size_t(first) % (Lanes * sizeof(T) < 16 ? Lanes * sizeof(T) : 16) == 0 &&\n"
        "         size_t(last) - size_t(first) == steps * sizeof(T);\n"
        "}}",
        name);
  });
  Nodes arguments{loop.at_first(address), loop.at_last(address)};
  if (loop.first_to_last)
    arguments.push_back(loop.first_to_last);
  else if (lanes != loop.lanes)
    arguments.push_back(build::constant(loop.lanes - 1));
  return build::call(fmt::format("{}<{}>", helper, lanes), arguments, bool_type());
}

}  // namespace

bool is_fixed(const LaneLoop& loop, const NodePtr& expression) {
  return same_expression(loop.at_first(expression), loop.at_last(expression));
}

std::vector<const Access*> unit_stride_accesses(const Analysis& analysis, int loop, Strides strides) {
  std::vector<const Access*> found;
  for (const Access& access : analysis.accesses) {
    if (!is_packable(access) || !access.is_in_loop(loop)) continue;
    const Atom* counter = analysis.loops.at(loop).counter;
    const Atom* argument = strides == Strides::kUnit
                               ? argument_stride(access, [&](const Atom& atom) { return &atom == counter; })
                               : nullptr;
    const Index rest = argument ? Index(counter) * (Index(argument) - 1) * access.type->bytes : 0;
    if ((access.address - rest).stride(counter) == access.type->bytes) found.push_back(&access);
  }
  return found;
}

std::set<int, std::greater<>> useful_lane_counts(const std::vector<const Access*>& accesses) {
  std::set<int, std::greater<>> counts;
  for (const Access* access : accesses) {
    for (const std::int64_t bytes : {kWidestAccess, kWidestAccess / 2})
      if (bytes > access->type->bytes) counts.insert(static_cast<int>(bytes / access->type->bytes));
  }
  return counts;
}

Packing pack_accesses(Variant& variant, const Analysis& analysis, const LaneLoop& loop, const NodePtr& lane) {
  const PackPlan plan = plan_packs(analysis, loop);
  refuse_many_checks(plan.must_not_overlap.size());
  Packing packing;
  std::map<const Node*, NodePtr> elements;
  std::map<const Access*, NodePtr> stores;
  for (const AccessGroup& group : plan.groups) {
    if (!group.is_packed) continue;
    const Pack pack(variant, group.first(), loop.lanes, loop.at_first(group.address));
    packing.conditions.push_back(can_pack(variant, loop, group.address, loop.lanes));
    packing.loads.push_back(pack.declaration());
    if (group.reads()) packing.loads.push_back(pack.load());
    if (group.last_write()) stores[group.last_write()] = pack.store();
    for (const Access* each : group.accesses) elements[each->object.get()] = pack.element(lane);
  }
  for (const auto& [last_write, store] : stores) packing.stores.push_back(store);
  packing.body = build::with_elements(loop.body, elements);

  const auto range = [&](std::size_t group) {
    return AddressRange{loop.at_first(plan.groups[group].address), loop.at_last(plan.groups[group].address)};
  };
  std::set<std::size_t> checked;
  for (const auto& [one, other] : plan.must_not_overlap) {
    // An index that wraps around leaves the range between its ends.
    const AccessGroup& group = plan.groups[other];
    if (!group.is_packed && !is_fixed(loop, group.address) && checked.insert(other).second)
      packing.conditions.push_back(can_pack(variant, loop, group.address, 1));
    packing.conditions.push_back(are_apart(variant, range(one), range(other)));
  }
  return packing;
}

}  // namespace autotune::rewriter

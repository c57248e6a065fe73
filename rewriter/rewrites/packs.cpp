#include "rewriter/rewrites/packs.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "rewriter/rewrites/pack_plan.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kWidestAccess = 16;

// The toolkit's vector type where there is one. A typedef or template parameter gets a struct that follows it.
TypePtr carrier_type(Variant& variant, const Type& element, int lanes) {
  static const std::map<std::string, std::string> kVectors{
      {"float", "float"}, {"double", "double"}, {"int", "int"}, {"unsigned int", "uint"}};
  Type carrier{.kind = Type::Kind::kRecord,
               .bytes = element.bytes * lanes,
               .alignment = element.bytes * lanes,
               .is_plain = true};
  if (kVectors.contains(element.name) && carrier.bytes <= kWidestAccess) {
    carrier.name = kVectors.at(element.name) + std::to_string(lanes);
  } else {
    const std::string pack = variant.helper("Pack", [](const std::string& name) {
      return fmt::format(
          "// Neighbouring elements, aligned so that they move in one wide access.\n"
          "template <class T, int Lanes>\n"
          "struct alignas(Lanes * sizeof(T)) {} {{\n"
          "  T elements[Lanes];\n"
          "}};",
          name);
    });
    carrier.name = fmt::format("{}<{}, {}>", pack, element.name, lanes);
  }
  return std::make_shared<Type>(carrier);
}

NodePtr can_pack(Variant& variant, const LaneLoop& loop, const NodePtr& address) {
  const std::string helper = variant.helper("can_pack", [](const std::string& name) {
    return fmt::format(
        "// Whether `first` is aligned for a wide access, and `last` lies `steps` elements after it.\n"
        "template <int Lanes, class T>\n"
        "__device__ __forceinline__ bool {}(const T* first, const T* last, size_t steps = Lanes - 1) {{\n"
        "  return size_t(first) % (Lanes * sizeof(T)) == 0 && size_t(last) - size_t(first) == steps * sizeof(T);\n"
        "}}",
        name);
  });
  Nodes arguments{loop.at_first(address), loop.at_last(address)};
  if (loop.first_to_last) arguments.push_back(loop.first_to_last);
  return build::call(fmt::format("{}<{}>", helper, loop.lanes), arguments, bool_type());
}

NodePtr are_apart(Variant& variant, const LaneLoop& loop, const NodePtr& one, const NodePtr& other) {
  const std::string helper = variant.helper("are_apart", [](const std::string& name) {
    return fmt::format(
        "// Whether two ranges, each given by its first and last element, share no byte.\n"
        "template <class A, class B>\n"
        "__device__ __forceinline__ bool {}(const A* first_a, const A* last_a, const B* first_b, const B* last_b) {{\n"
        "  return size_t(last_a) + sizeof(A) <= size_t(first_b) || size_t(last_b) + sizeof(B) <= size_t(first_a);\n"
        "}}",
        name);
  });
  return build::call(helper, {loop.at_first(one), loop.at_last(one), loop.at_first(other), loop.at_last(other)},
                     bool_type());
}

NodePtr as_carrier(const NodePtr& pointer, const TypePtr& carrier, bool is_const) {
  Type target = *carrier;
  target.is_const = is_const;
  return build::dereference(build::cast(pointer_to(std::make_shared<Type>(target)), pointer));
}

std::string pack_name(const Access& access) {
  std::string name = name_of(access) + "_pack";
  std::ranges::replace(name, '.', '_');
  return name;
}

}  // namespace

std::vector<const Access*> unit_stride_accesses(const Analysis& analysis, int loop) {
  std::vector<const Access*> found;
  for (const Access& access : analysis.accesses) {
    if (!access.is_direct || access.space != Space::kGlobal || !access.is_in_loop(loop)) continue;
    const Type& type = *access.type;
    const bool is_narrow = type.bytes < kWidestAccess && std::has_single_bit(static_cast<std::uint64_t>(type.bytes));
    if (is_narrow && type.is_plain && !type.is_volatile && !type.is_pointer() &&
        access.address.stride(analysis.loops.at(loop).counter) == type.bytes)
      found.push_back(&access);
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
  Packing packing;
  std::map<const Node*, VariablePtr> packs;
  std::map<const Access*, NodePtr> stores;
  for (const AccessGroup& group : plan.groups) {
    if (!group.is_packed) continue;
    const Access& access = group.first();
    const TypePtr carrier = carrier_type(variant, *access.type, loop.lanes);
    const VariablePtr pack = build::variable(variant.local_name(pack_name(access)),
                                             array_of(assignable(access.type), loop.lanes), carrier->name);
    const auto copy = [&](const NodePtr& to, const NodePtr& from) {
      return build::statement(
          build::assign(as_carrier(to, carrier, false), "=", build::load(as_carrier(from, carrier, true))));
    };
    const NodePtr in_memory = loop.at_first(group.address);
    packing.conditions.push_back(can_pack(variant, loop, group.address));
    packing.loads.push_back(build::declaration(pack));
    if (group.reads()) packing.loads.push_back(copy(build::decay(build::name(pack)), in_memory));
    if (group.last_write()) stores[group.last_write()] = copy(in_memory, build::decay(build::name(pack)));
    for (const Access* each : group.accesses) packs[each->object.get()] = pack;
  }
  for (const auto& [one, other] : plan.must_not_overlap)
    packing.conditions.push_back(are_apart(variant, loop, plan.groups[one].address, plan.groups[other].address));
  for (const auto& [last_write, store] : stores) packing.stores.push_back(store);

  const auto element = [&](const Node& object) { return build::subscript(build::name(packs.at(&object)), lane); };
  packing.body = transform(loop.body, [&](const Node& was, const NodePtr& now) {
    // The text of `__ldg(&x[i])` is around the object, and goes with it.
    if (was.is(Kind::kLoad) && packs.contains(was[0].get())) return build::load(element(*was[0]));
    return packs.contains(&was) ? element(was) : now;
  });
  variant.is_specific = true;
  return packing;
}

}  // namespace autotune::rewriter

// scalarize(x)
//
//   float4 v = x[i];   ->   float4 v = load_scalars(&x[i]);
//   x[i] = v;               store_scalars(&x[i], v);
//   x[i].y += 1;            reinterpret_cast<float*>(&x[i])[1] += 1;
//
// The accesses to one array of a vector type go through pointers to its element type. The compiler then no longer
// knows that they are aligned, and leaves them narrow. The same bytes are read and written, so nothing is checked.
#include "rewriter/rewrites/width/scalarize.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

NodePtr load_scalars(Variant& variant, const NodePtr& object) {
  const std::string helper = variant.helper("load_scalars", [](const std::string& name) {
    return fmt::format(
        "// Loads a vector one member at a time.\n"
        "template <class @Vector>\n"
        "__device__ __forceinline__ Vector {}(const Vector* @from) {{\n"
        "  using @Scalar = decltype(from->x);\n"
        "  Vector @value;\n"
        "#pragma unroll\n"
        "  for (unsigned @member = 0; member < sizeof(Vector) / sizeof(Scalar); ++member)\n"
        "    reinterpret_cast<Scalar*>(&value)[member] = reinterpret_cast<const Scalar*>(from)[member];\n"
        "  return value;\n"
        "}}",
        name);
  });
  return build::call(helper, {build::address(object)}, object->type, kWritesArguments);
}

NodePtr store_scalars(Variant& variant, const NodePtr& object, const NodePtr& value) {
  const std::string helper = variant.helper("store_scalars", [](const std::string& name) {
    return fmt::format(
        "// Stores a vector one member at a time.\n"
        "template <class @Vector>\n"
        "__device__ __forceinline__ Vector {}(Vector* @to, Vector @value) {{\n"
        "  using @Scalar = decltype(to->x);\n"
        "#pragma unroll\n"
        "  for (unsigned @member = 0; member < sizeof(Vector) / sizeof(Scalar); ++member)\n"
        "    reinterpret_cast<Scalar*>(to)[member] = reinterpret_cast<const Scalar*>(&value)[member];\n"
        "  return value;\n"
        "}}",
        name);
  });
  return build::call(helper, {build::address(object), build::converted(value, object->type)}, object->type,
                     kWritesArguments);
}

NodePtr member_as_scalar(const NodePtr& member, bool is_written) {
  const NodePtr& vector = (*member)[0];
  Type scalar = *member->type;
  scalar.is_const = !is_written;
  return build::subscript(build::cast(pointer_to(std::make_shared<Type>(scalar)), build::address(vector)),
                          build::constant(*member->value / scalar.bytes));
}

// An assignment evaluates its right side first, and a call's arguments have no order.
void refuse_ordered_sides(const Node& assignment) {
  const Effects address = effects_of(assignment.target());
  const Effects value = effects_of(assignment.assigned());
  if (address.is_changed_by(value) || value.is_changed_by(address) || (!address.is_pure() && !value.is_pure()))
    refuse(assignment.line, "the address and the value depend on the order in which they are computed");
}

void apply(const Step& step, Variant& variant) {
  const Analysis& analysis = facts_of(variant);
  std::set<const Node*> vectors;
  std::map<const Node*, bool> members;  // to whether they are written
  const std::set<const Node*> pinned = pinned_objects(variant.body);
  for (const Access& access : analysis.accesses) {
    const NodePtr vector = name_of(access) == step.arguments[0] ? vector_of(access) : nullptr;
    if (!vector || pinned.contains(access.object.get())) continue;
    if (vector == access.object) vectors.insert(vector.get());
    if (vector != access.object) members[without_parens(access.object).get()] = access.writes;
  }
  if (vectors.empty() && members.empty())
    refuse({},
           fmt::format("the kernel's body makes no vector access to global memory through '{}'", step.arguments[0]));

  variant.body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (members.contains(&was)) return member_as_scalar(now, members.at(&was));
    if (was.children.empty() || !vectors.contains(was[0].get())) return now;
    if (was.is(Kind::kLoad)) return load_scalars(variant, (*now)[0]);
    if (!was.is(Kind::kAssign)) return now;
    refuse_ordered_sides(was);
    return store_scalars(variant, (*now)[0], (*now)[1]);
  });
}

}  // namespace

NodePtr vector_of(const Access& access) {
  if (!access.is_direct || access.space != Space::kGlobal || access.type->is_volatile) return nullptr;
  const NodePtr& object = without_parens(access.object);
  const NodePtr& vector = object->is(Kind::kMember) && (*object)[0]->type->is_vector() ? (*object)[0] : access.object;
  // float3 and its like are moved by their members already.
  return vector->type->is_vector() && vector->type->alignment > vector->type->element->bytes ? vector : nullptr;
}

const Rewrite kScalarize{"scalarize", "scalarize(POINTER)", 1, 1, apply};

}  // namespace autotune::rewriter

// specialize(block,64,1,1) shared-to-local(state)
//
//   __shared__ float state[64 * 2];    ->   float state[2] = {};
//   state[threadIdx.x * 2 + 1] += x;        state[1] += x;
//   state[threadIdx.x * 2 + k] += x;        state[int(threadIdx.x * 2 + k) - int(threadIdx.x) * 2] += x;
//
// Where no two threads touch the same element, each keeps its own in a private array. The compiler cancels the thread's
// position, and what then has constant subscripts goes into registers.
#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/analysis/memory/ownership.h"
#include "rewriter/analysis/names.h"
#include "rewriter/analysis/threads/cooperation.h"
#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/normalize/idle_variables.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

using build::binary;

NodePtr as_int(const NodePtr& value) {
  const Type& type = *without_conversions(value)->type;
  return type.kind == Type::Kind::kInteger && type.bytes == 4 && type.is_signed ? value
                                                                                : build::cast(int_type(), value);
}

NodePtr slot_of(const NodePtr& element, const Ownership& own) {
  NodePtr flat;
  const Type* type = array_of_element(element)->type.get();
  for (const NodePtr& subscript : subscripts_of(element)) {
    flat = flat ? binary(binary(flat, "*", build::constant(type->extent)), "+", as_int(subscript)) : as_int(subscript);
    type = type->element.get();
  }
  for (int axis = 0; axis < 3; ++axis) {
    const NodePtr thread = as_int(build::builtin(Builtin::kThreadIdx, axis));
    const std::int64_t stride = own.strides.at(axis);
    if (stride != 0)
      flat = binary(flat, stride > 0 ? "-" : "+",
                    std::abs(stride) == 1 ? thread : binary(thread, "*", build::constant(std::abs(stride))));
  }
  flat = build::plus(flat, -own.first);
  return own.step == 1 ? flat : binary(flat, "/", build::constant(own.step));
}

// Whether the subscripts can be left out. A constant that the kernel declares might then be unused, and warned of.
bool has_idle_subscripts(const NodePtr& element, const Names& declared) {
  const auto is_declared = [&](const Node& node) { return node.is(Kind::kConstant) && declared.contains(node.text); };
  return std::ranges::all_of(subscripts_of(element), [&](const NodePtr& subscript) {
    return effects_of(subscript).is_pure() && !find_node(subscript, is_declared);
  });
}

// The analysis lets one merged thread answer for all, which would hide the path on which they disagree.
NodePtr with_opaque_votes(const NodePtr& body) {
  return transform(body, [](const Node& was, const NodePtr& now) {
    return was.is(Kind::kAllCopies) ? build::call("vote", {now}, bool_type()) : now;
  });
}

void apply(const Step& step, Variant& variant) {
  const Dim3 block = required_block(step, variant);
  const VariablePtr array = shared_array_argument(step, variant);
  refuse_hidden_use(*array);
  refuse_unseen_users(variant, *array);
  const std::vector<ElementUse> uses = element_uses(variant.body, *array);
  const NodePtr declarator = declarator_of(variant.body, *array);
  if (!declarator || array->type->bytes == 0)
    refuse(array->line, fmt::format("'{}' is not declared in the kernel with its size", array->name));
  for (const ElementUse& use : uses) {
    if (!use.user->is_access())
      refuse(use.element->line, fmt::format("'{}' is measured, or given to an atomic", array->name));
  }

  const Analysis analysis = analyse(*variant.kernel->function, with_opaque_votes(variant.body));
  const TypePtr element = uses.empty() ? nullptr : uses.front().element->type;
  const std::vector<const Access*> accesses = accesses_to(*array, variant.body, analysis);
  const std::optional<Ownership> own =
      element ? find_ownership(analysis, accesses, element->bytes, block) : std::nullopt;
  if (!own) refuse(array->line, fmt::format("several threads may use the same element of '{}'", array->name));

  const VariablePtr local = build::variable(array->name, array_of(element, own->slots));
  const Names declared = names_declared(variant.body);
  std::map<const Node*, std::set<std::optional<std::int64_t>>> slots;
  for (const Access* access : accesses) slots[access->object.get()].insert(fixed_slot(analysis, *access, *own, block));
  const NodePtr body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    const auto is_it = [&](const ElementUse& use) { return use.element.get() == &was; };
    if (std::ranges::none_of(uses, is_it)) return now;
    const bool has_effects =
        std::ranges::any_of(subscripts_of(now), [](const NodePtr& each) { return !effects_of(each).is_pure(); });
    if (has_effects && rank(*array->type) > 1) refuse(was.line, "a subscript has an effect");
    const std::optional<std::int64_t> fixed =
        slots[&was].size() == 1 && has_idle_subscripts(now, declared) ? *slots[&was].begin() : std::nullopt;
    const NodePtr slot = fixed ? build::constant(*fixed) : slot_of(now, *own);
    return build::at(was.line, build::subscript(build::name(local), slot));
  });
  variant.body = without_idle_variables(with_private_declaration(body, *array, local), variant.body);
}

}  // namespace

const Rewrite kSharedToLocal{"shared-to-local", "shared-to-local(ARRAY)", 1, 1, apply};

}  // namespace autotune::rewriter

#include "rewriter/emit/code/array_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// Takes subscripts from the back.
NodePtr with_subscripts(const NodePtr& element, const TypePtr& array_type, Nodes& subscripts) {
  if (element->is(Kind::kVariable)) return with_type(element, array_type);
  if (element->is(Kind::kParen)) return with_child(element, 0, with_subscripts((*element)[0], array_type, subscripts));
  const NodePtr subscript = subscripts.back();
  subscripts.pop_back();
  return with_children(element, {with_subscripts((*element)[0], array_type, subscripts), subscript});
}

// A lambda or a local class can name a shared array of the kernel, since it needs no capture.
std::vector<ElementUse> all_element_uses(const NodePtr& body, const Variable& array, WideUses wide_uses) {
  if (const NodePtr use = mention_in_callees(body, array))
    refuse(use->line,
           fmt::format("'{}' is mentioned where it cannot be followed: in a lambda or a local class", array.name));
  return element_uses(body, array, wide_uses);
}

}  // namespace

std::vector<ArrayDimension> dimensions_of(const Variant& variant, const Variable& array) {
  const NodePtr declarator = declarator_of(variant.body, array);
  if (!declarator) refuse(array.line, fmt::format("'{}' is declared outside the kernel", array.name));
  if (array.type->extent == 0)
    refuse(array.line, fmt::format("'{}' is dynamic shared memory, which keeps its size", array.name));
  if (std::cmp_not_equal(declarator->children.size() - 1, rank(*declarator->type)))
    refuse(array.line, fmt::format("the dimensions of '{}' are in a typedef", array.name));
  std::vector<ArrayDimension> dimensions;
  for (const Type* type = declarator->type.get(); type->is_array(); type = type->element.get())
    dimensions.push_back({(*declarator)[dimensions.size() + 1], type->extent});
  return dimensions;
}

bool has_plain_uses(const Variant& variant, const Variable& array) try {
  if (rank(*array.type) < 2 || innermost(*array.type).bytes < kBankBytes ||
      !has_text(dimensions_of(variant, array).back().size))
    return false;
  return std::ranges::all_of(all_element_uses(variant.body, array, WideUses::kRefused), [](const ElementUse& use) {
    const Nodes subscripts = subscripts_of(use.element);
    return std::ranges::all_of(subscripts,
                               [](const NodePtr& each) { return has_text(each) && effects_of(each).is_pure(); });
  });
} catch (const Refused&) {
  return false;
}

void refuse_second_layout(const Variant& variant, const Variable& array) {
  if (variant.mapped_arrays.contains(&array))
    refuse(array.line, fmt::format("'{}' has a new layout already", array.name));
}

void apply_layout(Variant& variant, const Variable& array, const std::vector<ArrayDimension>& dimensions,
                  const std::function<Nodes(Nodes)>& mapping, WideUses wide_uses) {
  refuse_second_layout(variant, array);
  std::set<const Node*> elements;
  for (const ElementUse& use : all_element_uses(variant.body, array, wide_uses)) elements.insert(use.element.get());

  TypePtr type = std::make_shared<Type>(innermost(*array.type));
  const NodePtr declarator = declarator_of(variant.body, array);
  Nodes parts{declarator->initial_value()};
  for (const ArrayDimension& dimension : std::views::reverse(dimensions)) type = array_of(type, dimension.extent);
  for (const ArrayDimension& dimension : dimensions) parts.push_back(dimension.size);

  variant.body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (was.declares(array)) return with_type(with_children(now, parts), type);
    if (!elements.contains(&was)) return now;
    Nodes subscripts = mapping(subscripts_of(now));
    if (subscripts.size() == subscripts_of(now).size()) return with_subscripts(now, type, subscripts);
    const NodePtr added = subscripts.back();
    subscripts.pop_back();
    return build::subscript(with_subscripts(now, type, subscripts), added);
  });
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/rewrites/arguments.h"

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

}  // namespace

std::vector<Dimension> dimensions_of(const NodePtr& declarator) {
  const Variable& array = *declarator->variable;
  if (array.type->extent == 0)
    refuse(array.line, fmt::format("'{}' is dynamic shared memory, whose layout is in its indices", array.name));
  if (rank(*array.type) < 2) refuse(array.line, fmt::format("'{}' has one dimension, so it has no rows", array.name));
  if (std::cmp_not_equal(declarator->children.size() - 1, rank(*array.type)))
    refuse(array.line, fmt::format("the dimensions of '{}' are in a typedef", array.name));
  std::vector<Dimension> dimensions;
  for (const Type* type = declarator->type.get(); type->is_array(); type = type->element.get())
    dimensions.push_back({(*declarator)[dimensions.size() + 1], type->extent});
  return dimensions;
}

void apply_layout(Variant& variant, const NodePtr& declarator, const std::vector<Dimension>& dimensions,
                  const std::function<Nodes(Nodes)>& mapping) {
  std::set<const Node*> elements;
  for (const ElementUse& use : element_uses(variant.body, *declarator->variable)) elements.insert(use.element.get());

  TypePtr type = std::make_shared<Type>(innermost(*declarator->type));
  Nodes parts{(*declarator)[0]};
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension)
    type = array_of(type, dimension->extent);
  for (const Dimension& dimension : dimensions) parts.push_back(dimension.size);

  variant.body = transform(variant.body, [&](const Node& was, const NodePtr& now) {
    if (was.is(Kind::kDeclarator) && was.variable == declarator->variable)
      return with_type(with_children(now, parts), type);
    if (!elements.contains(&was)) return now;
    Nodes subscripts = mapping(subscripts_of(now));
    return with_subscripts(now, type, subscripts);
  });
}

std::vector<ConflictedArray> conflicted_arrays(Survey& survey) {
  constexpr double kWorthTrying = 1.1;
  const Nodes declarators = array_declarators(survey.variant().body, Storage::kShared);
  std::vector<const Variable*> seen;
  std::vector<ConflictedArray> arrays;
  for (const Traffic& first : survey.traffic()) {
    const Variable* array = first.access->variable;
    if (first.access->space != Space::kShared || std::ranges::count(seen, array) > 0) continue;
    seen.push_back(array);

    double degree = 1;
    for (const Traffic& traffic : survey.traffic()) {
      if (traffic.access->variable != array) continue;
      degree = std::max(degree, traffic.excess());
    }
    if (degree < kWorthTrying || !array->type->is_array()) continue;

    const auto declarator =
        std::ranges::find(declarators, array, [](const NodePtr& each) { return each->variable.get(); });
    // With a guessed block, a subscript out of range may only show that the guess is wrong.
    const bool knows_block = !survey.launch().arguments.empty() || survey.variant().kernel->info.block;
    const Access* stray = knows_block ? find_stray_subscript(survey.analysis(), survey.launch(), *array) : nullptr;
    if (declarator == declarators.end()) {
      survey.report_refusal(array->line, fmt::format("'{}' is declared outside the kernel", array->name));
    } else if (stray && rank(*array->type) > 1) {
      survey.report_refusal(
          stray->line,
          fmt::format("a subscript of '{}' runs past its dimension, and relies on the layout", array->name));
    } else {
      arrays.push_back({*declarator, array_name(survey.variant(), *array), degree});
    }
  }
  return arrays;
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/row_permutation.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/extent.h"
#include "rewriter/rewrites/layout_proposals.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

bool can_change_subscripts(const RowPermutation& permutation, const Variant& variant, const Variable& array) {
  if (!has_plain_uses(variant, array)) return false;
  const ArrayDimension length = dimensions_of(variant, array).back();
  // The length is written again at each use, where no later declaration or directive may change its meaning.
  const auto redefines = [](const Function::Hidden& directive) {
    return directive.span && (directive.span.text() == "undef" || directive.span.text() == "define");
  };
  if (!literal_value(length.size) && std::ranges::any_of(variant.kernel->function->hidden, redefines)) return false;
  return !is_extent_hidden(variant.body, array, length.size) &&
         (!permutation.needs_power_of_two || std::has_single_bit(static_cast<std::uint64_t>(length.extent)));
}

void change_subscripts(const RowPermutation& permutation, Variant& variant, const Variable& array) {
  if (!can_change_subscripts(permutation, variant, array))
    refuse(
        array.line,
        fmt::format("the subscripts of '{}' cannot be changed one by one, so the step needs a row length", array.name));
  const std::vector<ArrayDimension> dimensions = dimensions_of(variant, array);
  const NodePtr& length = without_conversions(dimensions.back().size);
  apply_layout(variant, array, dimensions, [&](Nodes subscripts) {
    subscripts.back() = permutation.column(duplicate(subscripts[subscripts.size() - 2]), subscripts.back(), length);
    return subscripts;
  });
  variant.mapped_arrays.insert(&array);
}

}  // namespace

void apply_row_permutation(const RowPermutation& permutation, const Step& step, Variant& variant) {
  const VariablePtr array = shared_array_argument(step, variant);
  if (step.arguments.size() == 1) return change_subscripts(permutation, variant, *array);
  const int row = number_argument(step, 1, 2, kLongestRow);
  const MappedArray mapped(variant, array);
  if (row % mapped.unit() != 0 || row == mapped.unit())
    refuse(array->line, fmt::format("'{}' moves {} elements at a time, and a row must hold several times that",
                                    array->name, mapped.unit()));
  mapped.apply(variant, permutation.mapping(mapped, row));
}

void propose_row_permutation(const RowPermutation& permutation, Survey& survey) {
  for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
    const Variable& array = *conflicted.array;
    // Its dimensions have been changed, and this step would come before that one.
    const NodePtr declarator = declarator_of(survey.variant().body, array);
    if (declarator && declarator->type != array.type) continue;
    if (!conflicted.stray && can_change_subscripts(permutation, survey.variant(), array)) {
      propose_best(survey, {{permutation.rewrite, {conflicted.name}}}, conflicted.reason);
      continue;
    }
    survey.attempt([&] {
      const MappedArray mapped(survey.variant(), conflicted.array);
      std::vector<std::int64_t> rows = conflicted.rows;
      for (const Type* part = array.type->element.get(); part->is_array(); part = part->element.get())
        rows.push_back(part->bytes / mapped.element_bytes());
      std::vector<Step> steps;
      for (const std::int64_t row : rows) {
        const bool fits = row > mapped.unit() && row % mapped.unit() == 0 && row <= kLongestRow &&
                          array.type->bytes % (permutation.mapping(mapped, row).period * mapped.element_bytes()) == 0;
        if (fits) steps.push_back({permutation.rewrite, {conflicted.name, std::to_string(row)}});
      }
      propose_best(survey, steps, conflicted.reason);
    });
  }
}

}  // namespace autotune::rewriter

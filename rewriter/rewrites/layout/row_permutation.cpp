#include "rewriter/rewrites/layout/row_permutation.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/analysis/extent_scope.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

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

bool can_change_subscripts(const RowPermutation& permutation, const Variant& variant, const Variable& array) {
  if (!has_plain_uses(variant, array)) return false;
  const ArrayDimension length = dimensions_of(variant, array).back();
  // The length is written again at each use, where no later declaration or directive may change its meaning.
  const auto redefines = [](const Function::Hidden& directive) {
    return directive.keyword == "undef" || directive.keyword == "define";
  };
  if (!literal_value(length.size) && std::ranges::any_of(variant.kernel->function->hidden, redefines)) return false;
  return !is_extent_hidden(variant.body, array, length.size) &&
         (!permutation.needs_power_of_two || std::has_single_bit(static_cast<std::uint64_t>(length.extent)));
}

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

}  // namespace autotune::rewriter

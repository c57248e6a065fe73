// transpose(a); transpose(a,0) to swap dimension 0 with the last; transpose(s,32) for a flat array with rows of 32
//
//   __shared__ float a[16][32];   ->   __shared__ float a[32][16];
//   a[x][y] = ...                      a[y][x] = ...
//
// With dimensions, each use must name one element, and the subscripts must not depend on the order of evaluation.
#include <fmt/format.h>

#include "rewriter/emit/code/array_layout.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout/index_mapping.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

void refuse_ordered(const Nodes& subscripts, const Variable& array) {
  for (const NodePtr& first : subscripts) {
    const Effects effects = effects_of(first);
    for (const NodePtr& second : subscripts) {
      if (first == second || effects.is_pure()) continue;
      if (!effects_of(second).is_pure() || effects_of(second).is_changed_by(effects))
        refuse(first->line, fmt::format("a subscript of '{}' has an effect on another", array.name));
    }
  }
}

void transpose_flat(Variant& variant, const VariablePtr& array, int row) {
  const std::int64_t size = array->type->extent;
  const MappedArray mapped(variant, array);
  if (size == 0 || size % row != 0)
    refuse(array->line, fmt::format("'{}' is not a known number of rows of {}", array->name, row));
  if (mapped.unit() > 1) refuse(array->line, fmt::format("'{}' is accessed several elements at a time", array->name));
  const auto formula = [&](const Formula& index) { return index % row * (size / row) + index / row; };
  mapped.apply(variant, {"transposed", fmt::format("{} rows of {} are stored column by column", size / row, row),
                         formula, size});
}

void apply(const Step& step, Variant& variant) {
  const VariablePtr array = shared_array_argument(step, variant);
  if (rank(*array->type) == 1 && step.arguments.size() == 1)
    throw InputError(fmt::format("in '{}', a flat array needs the length of its rows", to_string({step})));
  if (rank(*array->type) == 1) return transpose_flat(variant, array, number_argument(step, 1, 2, kLongestRow));

  std::vector<ArrayDimension> dimensions = dimensions_of(variant, *array);
  const int before_last = static_cast<int>(dimensions.size()) - 2;
  const int other = step.arguments.size() > 1 ? number_argument(step, 1, 0, before_last) : before_last;
  std::swap(dimensions[other], dimensions.back());
  apply_layout(variant, *array, dimensions, [&](Nodes subscripts) {
    refuse_ordered(subscripts, *array);
    std::swap(subscripts[other], subscripts.back());
    return subscripts;
  });
  variant.reliance = Reliance::kCode;
}

}  // namespace

const Rewrite kTranspose{.name = "transpose",
                         .usage = "transpose(ARRAY), transpose(ARRAY,DIMENSION) or transpose(FLAT_ARRAY,ROW)",
                         .fewest_arguments = 1,
                         .most_arguments = 2,
                         .apply = apply,
                         .changes_layout = true};

}  // namespace autotune::rewriter

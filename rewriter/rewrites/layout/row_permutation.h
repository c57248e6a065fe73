// What skew and swizzle share. Each moves elements about within their row, by an amount that depends on the row, so
// the array keeps its size and its declaration.
#pragma once

#include <string>

#include "rewriter/emit/code/array_layout.h"
#include "rewriter/recipe.h"
#include "rewriter/rewrites/layout/index_mapping.h"

namespace autotune::rewriter {

struct RowPermutation {
  const char* rewrite;

  // The new last subscript of `a[row][column]`, whose rows have `length` elements.
  NodePtr (*column)(const NodePtr& row, const NodePtr& column, const NodePtr& length);
  bool needs_power_of_two;

  // The same on offsets from the array's start. `row` is a multiple of the array's unit.
  IndexMapping (*mapping)(const MappedArray& array, std::int64_t row);
};

// NAME(ARRAY) changes the last subscript of each use. NAME(ARRAY,ROW) maps offsets, with rows of that many elements.
void apply_row_permutation(const RowPermutation& permutation, const Step& step, Variant& variant);
// Whether the first form applies.
bool can_change_subscripts(const RowPermutation& permutation, const Variant& variant, const Variable& array);

extern const RowPermutation kSkewPermutation;
extern const RowPermutation kSwizzlePermutation;

}  // namespace autotune::rewriter

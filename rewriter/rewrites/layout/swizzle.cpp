// swizzle(tile), or swizzle(s,32) for rows of 32 elements
//
//   tile[y][x]   ->   tile[y][x ^ (y % 32)]
//
// The row's number flips low bits of the column. That is cheaper than a skew, and needs a power of two in the length.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "rewriter/rewrites/layout/row_permutation.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

NodePtr swizzled_column(const NodePtr& row, const NodePtr& column, const NodePtr& length) {
  return build::binary(build::grouped(column), "^", build::grouped(build::binary(row, "%", length)));
}

IndexMapping swizzled_offsets(const MappedArray& array, std::int64_t row) {
  const std::int64_t unit = array.unit();
  const auto across_banks =
      static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(kBytesAcrossBanks / array.element_bytes()));
  // Only bits below the row length's lowest one may flip, or an element would change rows.
  const std::int64_t span = std::max(unit, std::min(row & -row, across_banks));
  return {"swizzled", fmt::format("in rows of {}, the row's number flips low bits of the column", row),
          [=](const Formula& index) { return index ^ (index / row % (span / unit) * unit); }, span};
}

void apply(const Step& step, Variant& variant) { apply_row_permutation(kSwizzlePermutation, step, variant); }

}  // namespace

const RowPermutation kSwizzlePermutation{"swizzle", swizzled_column, true, swizzled_offsets};

const Rewrite kSwizzle{.name = "swizzle",
                       .usage = "swizzle(ARRAY) or swizzle(ARRAY,ROW)",
                       .fewest_arguments = 1,
                       .most_arguments = 2,
                       .apply = apply,
                       .changes_layout = true};

}  // namespace autotune::rewriter

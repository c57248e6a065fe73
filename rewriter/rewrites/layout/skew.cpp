// skew(tile), or skew(s,32) for rows of 32 elements
//
//   tile[y][x]   ->   tile[y][(x + y) % 32]
//
// Each row is rotated one step further than the one before. Rows may have any length.
#include <fmt/format.h>

#include "rewriter/rewrites/layout/row_permutation.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

NodePtr skewed_column(const NodePtr& row, const NodePtr& column, const NodePtr& length) {
  return build::binary(build::binary(column, "+", row), "%", length);
}

IndexMapping skewed_offsets(const MappedArray& array, std::int64_t row) {
  const std::int64_t unit = array.unit();
  return {"skewed", fmt::format("each row of {} is rotated {} further than the one before", row, unit),
          [=](const Formula& index) { return index - index % row + (index + index / row * unit) % row; }, row};
}

void apply(const Step& step, Variant& variant) { apply_row_permutation(kSkewPermutation, step, variant); }

}  // namespace

const RowPermutation kSkewPermutation{"skew", skewed_column, false, skewed_offsets};

const Rewrite kSkew{.name = "skew",
                    .usage = "skew(ARRAY) or skew(ARRAY,ROW)",
                    .fewest_arguments = 1,
                    .most_arguments = 2,
                    .apply = apply,
                    .changes_layout = true};

}  // namespace autotune::rewriter

// skew(tile), or skew(s,32) for rows of 32 elements
//
//   tile[y][x]   ->   tile[y][(x + y) % 32]
//
// Each row is rotated one step further than the one before. Rows may have any length.
#include <fmt/format.h>

#include "rewriter/rewrites/row_permutation.h"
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

constexpr RowPermutation kPermutation{"skew", skewed_column, false, skewed_offsets};

void propose(Survey& survey) { propose_row_permutation(kPermutation, survey); }

void apply(const Step& step, Variant& variant) { apply_row_permutation(kPermutation, step, variant); }

}  // namespace

const Rewrite kSkew{"skew", "skew(ARRAY) or skew(ARRAY,ROW)", 1, 2, propose, apply};

}  // namespace autotune::rewriter

//   __shared__ float a[blocks_y][16][16];   ->   __shared__ float a[blocks_y / 4][16][16][4];
//   a[cy][y][x]                                  a[cy / 4][y][x][cy % 4]
//
// The copies of an element that merged blocks read one after another come to lie side by side, on a 16-byte boundary,
// and the compiler joins their accesses. It is only a layout, so nothing is checked.
#include <fmt/format.h>

#include <bit>

#include "rewriter/analysis/facts.h"
#include "rewriter/emit/code/array_layout.h"
#include "rewriter/model/traffic.h"
#include "rewriter/rewrites/width/vectorize/vectorize.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

void vectorize_shared(Variant& variant, const Variable& array) {
  if (array.block_dimensions == 0)
    refuse(array.line, fmt::format("merged blocks do not each have a copy of '{}'", array.name));
  std::vector<ArrayDimension> dimensions = dimensions_of(variant, array);
  const auto split = static_cast<std::size_t>(array.block_dimensions - 1);
  const ArrayDimension copies = dimensions[split];
  const std::int64_t bytes = innermost(*array.type).bytes;
  const std::int64_t lanes = std::min(copies.extent, kWidestAccess / bytes);
  if (lanes < 2 || copies.size->parsed || copies.extent % lanes != 0 ||
      !std::has_single_bit(static_cast<std::uint64_t>(lanes * bytes)))
    refuse(array.line, fmt::format("the copies of '{}' do not fill whole vectors", array.name));
  const ModelLaunch launch{.shape = {.block = variant.rule.block.value_or(variant.kernel->info.block.value_or(Dim3{})),
                                     .shared_bytes = variant.rule.shared_bytes.value_or(0)}};
  if (const Access* stray = find_stray_subscript(facts_of(variant), launch, array, variant.rule))
    refuse(stray->line,
           fmt::format("a subscript of '{}' runs past its dimension, and relies on the layout", array.name));

  const bool is_whole = lanes == copies.extent;
  const auto lane_count = [&] { return build::constant(lanes); };
  dimensions.push_back(is_whole ? copies : ArrayDimension{lane_count(), lanes});
  dimensions[split] = {build::binary(copies.size, "/", lane_count()), copies.extent / lanes};
  if (is_whole) dimensions.erase(dimensions.begin() + static_cast<std::ptrdiff_t>(split));
  apply_layout(variant, array, dimensions, [&](Nodes subscripts) {
    const NodePtr copy = subscripts[split];
    subscripts.push_back(is_whole ? copy : build::binary(duplicate(copy), "%", lane_count()));
    subscripts[split] = build::binary(copy, "/", lane_count());
    if (is_whole) subscripts.erase(subscripts.begin() + static_cast<std::ptrdiff_t>(split));
    return subscripts;
  });
}

}  // namespace autotune::rewriter

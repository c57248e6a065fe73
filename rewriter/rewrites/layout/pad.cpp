// pad(tile,1), or pad(s,1,32) for a flat array with rows of 32
//
//   __shared__ float tile[32][32];   ->   __shared__ float tile[32][32 + 1];
//   s[i]                                  s[s_padded(i)], which is i + i / 32
//
// With dimensions, each use must name one element, or read a vector that starts at one. A pointer to a row or a
// sizeof would see the new row length.
#include "rewriter/rewrites/layout/pad.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "rewriter/emit/code/array_layout.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout/index_mapping.h"
#include "rewriter/rewrites/layout/own_array.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

void refuse_split(const Variable& array, std::int64_t unit, std::int64_t row, std::int64_t amount) {
  if (row % unit != 0 || amount % unit != 0)
    refuse(array.line,
           fmt::format("'{}' is accessed {} elements at a time, so rows and padding must be multiples of that",
                       array.name, unit));
}

// Of the widest access through a cast, or 0.
std::int64_t widest_cast(const Variant& variant, const Variable& array) {
  std::int64_t bytes = 0;
  for (const ElementUse& use : element_uses(variant.body, array, WideUses::kAllowed))
    bytes = std::max(bytes, use.wide_bytes);
  return bytes;
}

void pad_dimension(Variant& variant, const Variable& array, int amount) {
  std::vector<ArrayDimension> dimensions = dimensions_of(variant, array);
  const std::int64_t unit = widest_use(variant, array);
  refuse_split(array, unit, dimensions.back().extent, amount);
  dimensions.back() = {build::plus(dimensions.back().size, amount), dimensions.back().extent + amount};
  apply_layout(variant, array, dimensions, [](Nodes subscripts) { return subscripts; }, WideUses::kAllowed);
  if (widest_cast(variant, array) > 0) return;
  variant.padded_arrays.push_back(&array);
  variant.reliance = Reliance::kExtents;
}

void apply(const Step& step, Variant& variant) {
  const VariablePtr array = shared_array_argument(step, variant);
  const int amount = number_argument(step, 1, 1, kBytesAcrossBanks);
  if ((rank(*array->type) == 1) != (step.arguments.size() == 3))
    throw InputError(fmt::format("in '{}', a row length belongs to a flat array, and only to that", to_string({step})));
  if (step.arguments.size() == 2 && is_at_file_scope(variant, *array)) {
    pad_outer_array(variant, array, amount);
  } else if (step.arguments.size() == 2) {
    pad_dimension(variant, *array, amount);
  } else {
    const int row = number_argument(step, 2, 2, kLongestRow);
    const MappedArray mapped(variant, array);
    refuse_split(*array, mapped.unit(), row, amount);
    mapped.apply(variant, {"padded", fmt::format("each row of {} is followed by {} unused", row, amount),
                           [&](const Formula& index) { return index + index / row * amount; }});
  }

  if (spare_shared_bytes(variant) < 0)
    refuse(array->line, fmt::format("padding '{}' would pass the 48 KiB of static shared memory", array->name));
}

}  // namespace

std::int64_t widest_use(const Variant& variant, const Variable& array) {
  const std::int64_t bytes = widest_cast(variant, array);
  return bytes == 0 ? 1 : bytes / std::gcd(bytes, innermost(*array.type).bytes);
}

const Rewrite kPad{.name = "pad",
                   .usage = "pad(ARRAY,ELEMENTS) or pad(FLAT_ARRAY,ELEMENTS,ROW)",
                   .fewest_arguments = 2,
                   .most_arguments = 3,
                   .apply = apply,
                   .changes_layout = true};

}  // namespace autotune::rewriter

// pad(tile,1), or pad(s,1,32) for a flat array with rows of 32
//
//   __shared__ float tile[32][32];   ->   __shared__ float tile[32][32 + 1];
//   s[i]                                  s[s_padded(i)], which is i + i / 32
//
// With dimensions, each use must name one element, or read a vector that starts at one. A pointer to a row or a
// sizeof would see the new row length.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/index_mapping.h"
#include "rewriter/rewrites/layout.h"
#include "rewriter/rewrites/layout_proposals.h"
#include "rewriter/rewrites/pad_outer.h"
#include "rewriter/rewrites/shared_storage.h"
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

// The fewest elements that hold a whole number of the widest access.
std::int64_t widest_use(const Variant& variant, const Variable& array) {
  const std::int64_t bytes = widest_cast(variant, array);
  return bytes == 0 ? 1 : bytes / std::gcd(bytes, innermost(*array.type).bytes);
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

// The model cannot see that the compiler joins neighbouring accesses into wide ones, as long as rows stay aligned.
// So beside the least amount it offers the best one for each alignment of a row.
void propose_for_dimension(Survey& survey, const ConflictedArray& conflicted) {
  const Variable& array = *conflicted.array;
  const std::int64_t element_bytes = innermost(*array.type).bytes;
  const Type* last = array.type.get();
  while (last->element->is_array()) last = last->element.get();
  const std::int64_t row =
      is_at_file_scope(survey.variant(), array) ? last->extent : dimensions_of(survey.variant(), array).back().extent;
  const std::int64_t unit = widest_use(survey.variant(), array);
  const auto step = [&](std::int64_t amount) { return Recipe{{"pad", {conflicted.name, std::to_string(amount)}}}; };

  std::map<std::int64_t, std::pair<double, std::int64_t>> best_by_alignment;
  // 1 to 8 units, then 16, 32 and 64.
  for (std::int64_t amount = unit; amount * element_bytes < kBytesAcrossBanks;
       amount += amount < 8 * unit ? unit : amount) {
    const std::optional<double> cost = survey.relative_cost(step(amount));
    if (!cost) break;
    const std::int64_t row_bytes = (row + amount) * element_bytes;
    auto& best = best_by_alignment.try_emplace(std::min<std::int64_t>(row_bytes & -row_bytes, kWidestAccess), 1.0, 0)
                     .first->second;
    if (*cost < 0.98 * best.first) best = {*cost, amount};
  }

  std::vector<std::pair<double, std::int64_t>> amounts{{survey.relative_cost(step(unit)).value_or(1), unit}};
  for (const auto& [alignment, best] : best_by_alignment)
    if (best.second > unit) amounts.push_back(best);
  std::ranges::sort(amounts);
  for (const auto& [cost, amount] : amounts) survey.propose(step(amount), conflicted.reason);
}

void propose_for_flat(Survey& survey, const ConflictedArray& conflicted) {
  const MappedArray mapped(survey.variant(), conflicted.array);
  for (std::int64_t amount = mapped.unit(); amount == mapped.unit() || amount * mapped.element_bytes() <= kWidestAccess;
       amount *= 2) {
    std::vector<Step> steps;
    for (const std::int64_t row : conflicted.rows)
      if (row % mapped.unit() == 0)
        steps.push_back({"pad", {conflicted.name, std::to_string(amount), std::to_string(row)}});
    propose_best(survey, steps, conflicted.reason);
  }
}

void propose(Survey& survey) {
  for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
    survey.attempt([&] {
      if (!conflicted.rows.empty()) return propose_for_flat(survey, conflicted);
      if (keeps_to_dimensions(survey, conflicted)) propose_for_dimension(survey, conflicted);
    });
  }
}

}  // namespace

const Rewrite kPad{"pad", "pad(ARRAY,ELEMENTS) or pad(FLAT_ARRAY,ELEMENTS,ROW)", 2, 3, propose, apply};

}  // namespace autotune::rewriter

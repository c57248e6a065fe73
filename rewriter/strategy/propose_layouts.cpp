// Which shared arrays are worth a new layout, and which layouts.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout/own_array.h"
#include "rewriter/rewrites/layout/pad.h"
#include "rewriter/rewrites/layout/row_permutation.h"
#include "rewriter/strategy/proposers.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// The steps that indices take, and the width of the banks, which suits strides that change in a loop.
std::vector<std::int64_t> likely_rows(const Survey& survey, const Variable& array) {
  constexpr std::size_t kMostRows = 5;
  constexpr std::int64_t kShortestRowBytes = 16;
  const std::int64_t element_bytes = innermost(*array.type).bytes;
  std::vector<std::int64_t> rows{std::max<std::int64_t>(2, kBytesAcrossBanks / element_bytes)};
  for (const Traffic& traffic : survey.traffic()) {
    if (traffic.access->variable != &array) continue;
    for (const auto& [product, bytes] : traffic.access->address.terms()) {
      const std::int64_t row = bytes / element_bytes;
      const bool is_row =
          !product.empty() && bytes >= kShortestRowBytes && row > 1 && row <= kLongestRow && bytes % element_bytes == 0;
      if (is_row && rows.size() < kMostRows && std::ranges::count(rows, row) == 0) rows.push_back(row);
    }
  }
  return rows;
}

// Proposes the one of these steps that the model likes best, if it gains anything.
void propose_best(Survey& survey, const std::vector<Step>& steps, const std::string& reason) {
  constexpr double kLeastGain = 0.99;
  const auto cost = [&](const Step& step) { return survey.relative_cost({step}).value_or(1); };
  const auto best = std::ranges::min_element(steps, {}, cost);
  if (best != steps.end() && cost(*best) < kLeastGain) survey.propose({*best}, reason);
}

// False, with a refusal reported, if a subscript runs past its dimension.
bool keeps_to_dimensions(Survey& survey, const ConflictedArray& conflicted) {
  if (conflicted.stray) {
    survey.report_refusal(
        conflicted.stray->line,
        fmt::format("a subscript of '{}' runs past its dimension, and relies on the layout", conflicted.array->name));
  }
  return !conflicted.stray;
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

}  // namespace

std::vector<ConflictedArray> conflicted_arrays(Survey& survey) {
  constexpr double kWorthTrying = 1.1;
  const Variant& variant = survey.variant();
  // With a guessed block, a subscript out of range may only show that the guess is wrong.
  const bool knows_block = !survey.launch().arguments.empty() || variant.kernel->info.block;
  std::vector<ConflictedArray> arrays;
  for (const VariablePtr& array : shared_arrays(variant.body)) {
    double degree = 1;
    for (const Traffic& traffic : survey.traffic()) {
      // No layout helps where the data choose the address.
      const bool is_regular = traffic.access->address.dependence().is_regular();
      if (traffic.access->variable == array.get() && is_regular) degree = std::max(degree, traffic.excess());
    }
    // The layout of a flat array is chosen with the merge that copies it.
    const bool is_flat_and_copied = array->block_dimensions > 0 && rank(*array->type) == array->block_dimensions + 1;
    if (degree < kWorthTrying || variant.mapped_arrays.contains(array.get()) || is_flat_and_copied) continue;
    const bool is_flat = rank(*array->type) == 1;
    arrays.push_back(
        {array, array_name(variant, *array), fmt::format("'{}' has a {:.3g}-way bank conflict", array->name, degree),
         is_flat ? likely_rows(survey, *array) : std::vector<std::int64_t>{},
         knows_block && !is_flat ? find_stray_subscript(survey.analysis(), survey.launch(), *array, variant.rule)
                                 : nullptr});
  }
  return arrays;
}

void propose_transposes(Survey& survey) {
  for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
    if (!keeps_to_dimensions(survey, conflicted)) continue;
    const Type& type = *conflicted.array->type;
    std::vector<Step> flat_steps;
    for (const std::int64_t row : conflicted.rows)
      if (type.extent > row && type.extent % row == 0)
        flat_steps.push_back({"transpose", {conflicted.name, std::to_string(row)}});
    propose_best(survey, flat_steps, conflicted.reason);

    for (int other = rank(type) - 2; other >= 0; --other) {
      Step step{"transpose", {conflicted.name}};
      if (other != rank(type) - 2) step.arguments.push_back(std::to_string(other));
      if (survey.relative_cost({step}).value_or(1) < 1) survey.propose({step}, conflicted.reason);
    }
  }
}

void propose_swizzles(Survey& survey) { propose_row_permutation(kSwizzlePermutation, survey); }

void propose_skews(Survey& survey) { propose_row_permutation(kSkewPermutation, survey); }

void propose_paddings(Survey& survey) {
  for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
    survey.attempt([&] {
      if (!conflicted.rows.empty()) return propose_for_flat(survey, conflicted);
      if (keeps_to_dimensions(survey, conflicted)) propose_for_dimension(survey, conflicted);
    });
  }
}

void propose_splits(Survey& survey) {
  for (const ConflictedArray& conflicted : conflicted_arrays(survey)) {
    if (innermost(*conflicted.array->type).members.size() > 1)
      propose_best(survey, {{"split", {conflicted.name}}}, conflicted.reason);
  }
}

}  // namespace autotune::rewriter

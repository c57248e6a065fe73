#include "rewriter/rewrites/layout_proposals.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/array_flow.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout.h"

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
      const bool is_regular = !(traffic.access->address.dependence().axes & Dependence::kIrregular);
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

void propose_best(Survey& survey, const std::vector<Step>& steps, const std::string& reason) {
  constexpr double kLeastGain = 0.99;
  const auto cost = [&](const Step& step) { return survey.relative_cost({step}).value_or(1); };
  const auto best = std::ranges::min_element(steps, {}, cost);
  if (best != steps.end() && cost(*best) < kLeastGain) survey.propose({*best}, reason);
}

bool keeps_to_dimensions(Survey& survey, const ConflictedArray& conflicted) {
  if (conflicted.stray) {
    survey.report_refusal(
        conflicted.stray->line,
        fmt::format("a subscript of '{}' runs past its dimension, and relies on the layout", conflicted.array->name));
  }
  return !conflicted.stray;
}

}  // namespace autotune::rewriter

// pad(tile,1)
//
//   __shared__ float tile[32][32];   ->   __shared__ float tile[32][32 + 1];
//
// Each use must name one element. A pointer to a row, a cast or a sizeof would see the new row length.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rewriter/analysis/array_uses.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/layout.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kStaticSharedLimit = std::int64_t{48} * 1024;
constexpr std::int64_t kBytesAcrossBanks = 128;
constexpr std::int64_t kWidestAccess = 16;

void apply(const Step& step, Variant& variant) {
  const NodePtr declarator = array_argument(step, variant, Storage::kShared);
  const int amount = number_argument(step, 1, 1, kBytesAcrossBanks);
  std::vector<Dimension> dimensions = dimensions_of(declarator);
  dimensions.back() = {build::plus(dimensions.back().size, amount), dimensions.back().extent + amount};
  apply_layout(variant, declarator, dimensions, [](Nodes subscripts) { return subscripts; });

  std::int64_t bytes = 0;
  for (const NodePtr& array : array_declarators(variant.body, Storage::kShared)) bytes += array->type->bytes;
  if (bytes > kStaticSharedLimit)
    refuse(declarator->line,
           fmt::format("padding '{}' would pass the 48 KiB of static shared memory", declarator->text));
}

// The model cannot see that the compiler joins neighbouring accesses into wide ones, as long as rows stay aligned.
// So beside +1 it offers the best amount for each alignment of a row.
void propose(Survey& survey) {
  for (const ConflictedArray& array : conflicted_arrays(survey)) {
    const std::int64_t element_bytes = innermost(*array.declarator->type).bytes;
    const auto step = [&](std::int64_t amount) { return Recipe{{"pad", {array.name, std::to_string(amount)}}}; };
    const std::string reason = fmt::format("'{}' has a {:.3g}-way bank conflict", array.name, array.degree);
    if (!survey.with(step(1))) continue;

    const std::int64_t row = dimensions_of(array.declarator).back().extent;
    std::map<std::int64_t, std::pair<double, std::int64_t>> best_by_alignment;
    // 1 to 8, then 16, 32 and 64.
    for (std::int64_t amount = 1; amount * element_bytes < kBytesAcrossBanks; amount += amount < 8 ? 1 : amount) {
      const std::optional<double> cost = survey.relative_cost(step(amount));
      if (!cost) break;
      const std::int64_t row_bytes = (row + amount) * element_bytes;
      auto& best = best_by_alignment.try_emplace(std::min(row_bytes & -row_bytes, kWidestAccess), 1.0, 0).first->second;
      if (*cost < 0.98 * best.first) best = {*cost, amount};
    }

    std::vector<std::pair<double, std::int64_t>> amounts{{*survey.relative_cost(step(1)), 1}};
    for (const auto& [alignment, best] : best_by_alignment)
      if (best.second > 1) amounts.push_back(best);
    std::ranges::sort(amounts);
    for (const auto& [cost, amount] : amounts) survey.propose(step(amount), reason);
  }
}

}  // namespace

const Rewrite kPad{"pad", "pad(ARRAY,ELEMENTS)", 2, 2, propose, apply};

}  // namespace autotune::rewriter

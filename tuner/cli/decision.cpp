#include "tuner/cli/decision.h"

#include <algorithm>

#include "tuner/measure/caveats.h"
#include "tuner/search/ranking.h"

namespace autotune::tuner {

void decide(Report& report) {
  std::vector<Contender> contenders;
  contenders.reserve(report.finalists.size());
  for (const Finalist& finalist : report.finalists) {
    const Variant& variant = *std::ranges::find(report.search.variants, finalist.recipe, &Variant::recipe);
    contenders.push_back({finalist.confirmation->speedup, finalist.diff.changed_lines, variant.modelled_cost});
  }
  report.chosen = choose_winner(contenders);
  if (!report.chosen) return;
  for (const auto& [check, path] : report.winner()->confirmation->paths)
    if (report.checks[check].empty()) report.checks[check] = doubt_about(path);
  if (!report.winner()->guarded()) return;

  // Beside a guarded winner, the best diff that leaves the launch alone.
  for (std::size_t index = 0; index < contenders.size(); ++index)
    if (report.finalists[index].guarded()) contenders[index].speedup = {};
  report.in_place = choose_winner(contenders);
}

}  // namespace autotune::tuner

#include "tuner/cli/decision.h"

#include <algorithm>

#include "tuner/measure/finals/caveats.h"
#include "tuner/measure/finals/choice.h"

namespace autotune::tuner {

void decide(Report& report) {
  const Choice choice = choose(report.finalists, report.search.variants, report.least_gain);
  report.passed_over = choice.passed_over;
  report.chosen = choice.winner;
  report.in_place = choice.in_place;
  // Its time is only a screened one, so it must be clearly ahead of all that is on offer.
  constexpr double kClearlyAhead = 1.1;
  const auto is_about_as_fast = [&](const Finalist& finalist) {
    return report.withheld->speedup < kClearlyAhead * finalist.confirmation->speedup.median;
  };
  if (report.withheld && std::ranges::any_of(report.finalists, is_about_as_fast)) report.withheld.reset();
  if (!report.chosen) return;
  for (const auto& [check, path] : report.winner()->confirmation->paths)
    if (report.checks[check].empty()) report.checks[check] = doubt_about(path);
}

}  // namespace autotune::tuner

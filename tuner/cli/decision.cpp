#include "tuner/cli/decision.h"

#include "tuner/measure/caveats.h"
#include "tuner/measure/choice.h"

namespace autotune::tuner {

void decide(Report& report) {
  const Choice choice = choose(report.finalists, report.search.variants);
  report.chosen = choice.winner;
  report.in_place = choice.in_place;
  if (!report.chosen) return;
  for (const auto& [check, path] : report.winner()->confirmation->paths)
    if (report.checks[check].empty()) report.checks[check] = doubt_about(path);
}

}  // namespace autotune::tuner

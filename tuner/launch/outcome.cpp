#include "tuner/launch/outcome.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/launch/project_runs.h"
#include "tuner/launch/symbols.h"

namespace autotune::tuner {

double Outcome::total() const {
  double sum = 0;
  for (const auto& [mangled, time] : microseconds) sum += time;
  return sum;
}

double Outcome::time_of(const std::string& signature, const std::string& tuned_kernel) const {
  double sum = 0;
  for (const auto& [mangled, time] : microseconds)
    if (has_name(mangled, signature) || (!tuned_kernel.empty() && has_unqualified_name(mangled, tuned_kernel)))
      sum += time;
  return sum;
}

std::string Outcome::other_end(const Outcome& other) const {
  if (other.end.cause == ProgramEnd::kWatch)
    return fmt::format("had not ended after {:.0f} s", other.end.limit.count());
  if (other.end.exit.code == end.exit.code && other.end.exit.signal == end.exit.signal) return "";
  return fmt::format("{}, and the original {}", other.end.describe(), end.describe());
}

Seconds Outcome::patience() const { return Seconds(30) + 10 * longest_run; }

Outcome observe(Workspace& workspace, Program program, const std::string& cupti_library, int least_runs,
                int most_runs) {
  constexpr Seconds kShort{3};
  program.say = Program().say;
  Outcome outcome;
  for (const Stopwatch all; std::ssize(outcome.totals) < (all.elapsed() < kShort ? most_runs : least_runs);) {
    const Stopwatch one;
    const ProgramTimes run = time_and_digest(workspace, program, cupti_library);
    outcome.longest_run = std::max(outcome.longest_run, one.elapsed());
    if (!outcome.totals.empty())
      outcome.repeats_itself &= run.copies == outcome.copies && outcome.other_end({run.end}).empty();
    outcome.end = run.end;
    outcome.copies = run.copies;
    double& total = outcome.totals.emplace_back();
    for (const KernelTime& kernel : run.kernels) {
      double& least = outcome.microseconds.try_emplace(kernel.mangled, kernel.microseconds).first->second;
      least = std::min(least, kernel.microseconds);
      total += kernel.microseconds;
    }
    if (run.end.cause != ProgramEnd::kByItself) break;
  }
  return outcome;
}

}  // namespace autotune::tuner

#include "tuner/cli/hand_over.h"

#include <fmt/format.h>

#include "tuner/cli/apply.h"
#include "tuner/report/output_files.h"
#include "tuner/system/exit_status.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

void say_how_to_apply(Session& session, const Report& report, const Tuned& tuned, bool replaces_tuning) {
  if (!tuned.changes.empty()) {
    session.say("To apply: " + tuned.apply_command);
  } else if (!report.passed_over.empty()) {
    session.say("To apply it all the same: " + apply_command(report.finalists[report.passed_over.front()].diff,
                                                             session.outputs->place_of(kPassedOverDiffs.front()),
                                                             fs::current_path()));
  } else if (replaces_tuning) {
    session.say(
        "The earlier tuning stays in the source. --check tells whether it is up to date, and --revert takes it out.");
  }
}

// Other constants speed up the whole program, and the rewrites one kernel. The larger gain counts.
int exit_status(Session& session, const Options& options, const Report& report, const Tuned& tuned) {
  if (!options.fail_if_faster || !tuned.is_measured) return 0;
  const double by_constants = report.parameters_diff ? report.parameters->gain_of(*report.parameters->chosen) : 1;
  const double percent = 100 * (std::max(tuned.speedup, by_constants) - 1);
  if (percent < *options.fail_if_faster) return 0;
  session.say(fmt::format("Failing: the diff is {:.0f}% faster, and --fail-if-faster is {:g}.", percent,
                          *options.fail_if_faster));
  return kCouldBeFaster;
}

}  // namespace

Tuned hand_over(Session& session, const Options& options, const Report& report, const TunedFrom& from,
                const rewriter::KernelInfo& kernel) {
  const Finalist* choice = report.choice();
  Tuned tuned{.signature = kernel.signature};
  if (const Diff* diff = report.diff()) {
    tuned.changes = choice != nullptr ? choice->patch.files : from.earlier;
    tuned.apply_command = apply_command(*diff, session.outputs->place_of(diff_file(report, {})), fs::current_path());
    tuned.is_measured = report.gpu.has_value();
  }
  if (report.winner() != nullptr) tuned.speedup = choice->confirmation->speedup.median;
  if (choice != nullptr && !choice->patch.launcher_to_call.empty()) {
    session.say(fmt::format(
        "This file never launches {0}, so the diff alone changes nothing: call {1} from your launch sites, "
        "as {1}(grid, block, shared_bytes, stream, arguments...).{2}",
        kernel.base_name, choice->patch.launcher_to_call,
        options.source.project ? "" : " With -p BUILD_DIR, the diff does that in the build's other files."));
  }
  if (options.apply && report.diff() != nullptr && (tuned.is_measured || options.is_refresh)) {
    std::vector<rewriter::FileChange> changes = tuned.changes;
    changes.insert(changes.end(), from.files.begin(), from.files.end());
    session.apply(changes);
  } else if (!options.is_refresh) {
    if (options.apply) session.say("Nothing was applied: --apply takes only a measured winner.");
    say_how_to_apply(session, report, tuned, from.replaces_tuning);
  }
  tuned.status = exit_status(session, options, report, tuned);
  return tuned;
}

}  // namespace autotune::tuner

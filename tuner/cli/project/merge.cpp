#include "tuner/cli/project/merge.h"

#include <algorithm>

#include "tuner/cli/apply.h"
#include "tuner/cli/cache_scopes.h"
#include "tuner/cli/project/project.h"
#include "tuner/project/merge.h"
#include "tuner/project/program_check.h"
#include "tuner/project/slurm.h"
#include "tuner/rebuild/is_within.h"
#include "tuner/rebuild/recorded_build.h"
#include "tuner/report/output_files.h"
#include "tuner/report/text.h"
#include "tuner/system/exit_status.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using State = TaskResult::State;

// The edit may be that very diff, which the user then needs to undo it.
bool must_keep_diff(const Summary& summary, const fs::path& out) {
  const auto is_stale_winner = [](const KernelSummary& row) { return row.edited && !row.result.variants.empty(); };
  const fs::path diff = out / summary.diff_file();
  return std::ranges::any_of(summary.kernels, is_stale_winner) && fs::exists(diff) && !fs::is_empty(diff);
}

// A merge that has nothing to show must not replace the results of one that had.
bool has_news(const Summary& summary) {
  return summary.is_complete() || std::ranges::any_of(summary.kernels, [](const KernelSummary& row) {
           return !row.edited && row.result.state == State::kFinished;
         });
}

void say_what_is_left(Session& session, const Options& options, const Summary& summary) {
  std::vector<std::size_t> tasks;
  for (const KernelSummary& row : summary.kernels)
    if (row.needs_another_attempt()) tasks.push_back(row.task);
  if (!tasks.empty()) {
    session.say(fmt::format("These tasks are missing or failed: {}. To run just those, and merge again:\n{}\n{}",
                            fmt::join(tasks, ", "), task_commands(options.out, tasks), merge_command(options.out)));
  }
  if (std::ranges::any_of(summary.kernels, [](const KernelSummary& row) { return row.edited.has_value(); }))
    session.say(
        "Results for source that has been edited are not used. Undo the edit and merge again, or run --all again.");
}

void hand_over(Session& session, const Options& options, const Summary& summary,
               const std::vector<rewriter::FileChange>& changes) {
  if (options.apply && summary.is_complete() && summary.plan->needs_gpu && !changes.empty()) {
    session.apply(changes);
    return;
  }
  if (options.apply) {
    session.say(summary.is_complete() ? "Nothing was applied: --apply takes only measured winners."
                                      : "Nothing was applied: the remaining tasks need the source as it is.");
  }
  if (!changes.empty())
    session.say((summary.is_complete() ? "To apply: " : "To apply this much, and give up the rest: ") +
                apply_command(summary.diff, session.outputs->place_of(summary.diff_file()), fs::current_path()));
}

int exit_status(Session& session, const Options& options, const Summary& summary) {
  if (options.fail_if_faster && !summary.diff.text.empty()) {
    const double percent = 100 * (summary.speedup().value_or(1) - 1);
    if (percent >= *options.fail_if_faster) {
      session.say(fmt::format("Failing: the GPU time is {} {:.0f}% faster, and --fail-if-faster is {:g}.",
                              summary.comparison ? "measured as" : "projected to be", percent,
                              *options.fail_if_faster));
      return kCouldBeFaster;
    }
  }
  return summary.is_complete() ? 0 : kFailure;
}

}  // namespace

int merge_results(Session& session, const Options& options, Summary summary, ProjectCopy* copy) {
  std::vector<rewriter::FileChange> changes;
  if (has_news(summary)) {
    if (std::ranges::any_of(summary.kernels, [](const KernelSummary& row) { return !row.result.variants.empty(); }))
      session.say("Combining the winners, and checking their machine code with nvcc");
    const Cache cache = open_cache(summary.plan->common_options(), runtime::Toolkit::find());
    const auto say = [&](const std::string& line) { session.say(line); };
    changes = copy != nullptr ? combine_and_check({session.workspace, cache, *copy, options, say}, summary)
                              : combine_winners(session.workspace, cache, summary);
    std::set<std::string> published_before{kProjectTasks};
    if (is_within(options.project.build, fs::absolute(options.out) / kProjectBuild))
      published_before.insert(kProjectBuild);
    if (!options.parameters.empty()) published_before.insert(kParameterResults);
    if (summary.plan->captures == kProjectCaptures) published_before.insert(kProjectCaptures);
    session.deliver([&] { write_summary(summary, options.out, session.outputs->drafts()); }, summary.diff.text,
                    summary.is_complete(), published_before);
  }
  print_summary(session.out, summary);
  if (session.outputs != nullptr && has_news(summary))
    session.say("The report is " + session.outputs->place_of(kPage).string());
  if (session.outputs != nullptr)
    for (const std::string& line : session.outputs->notes()) session.say(line);
  say_what_is_left(session, options, summary);
  hand_over(session, options, summary, changes);
  return exit_status(session, options, summary);
}

int merge_project(const Options& options, std::ostream& out) {
  const Plan plan = load_plan(options.out);
  if (!plan.needs_gpu && (options.apply || options.fail_if_faster)) {
    throw InputError(fmt::format("--{} needs timed variants, and these tasks are for --no-gpu",
                                 options.apply ? "apply" : "fail-if-faster"));
  }
  Summary summary = collect_results(options.out, plan);
  if (must_keep_diff(summary, options.out)) {
    const auto stale =
        std::ranges::find_if(summary.kernels, [](const KernelSummary& row) { return row.edited.has_value(); });
    out << printable(
        fmt::format("{}, so nothing was merged, and {} is the earlier merge's.\n"
                    "Undo the edit, run --all again, or move that file away to merge the other kernels.\n",
                    stale->reason(), (options.out / summary.diff_file()).string()));
    return kFailure;
  }
  const auto merge_into = [&](OutputFolder* outputs) {
    Session session(outputs, out);
    return merge_results(session, options, std::move(summary));
  };
  if (!has_news(summary)) return merge_into(nullptr);
  OutputFolder outputs(options.out);
  return guarding(outputs, out, [&] {
    if (load_plan(options.out).id != plan.id) throw InputError("a new run with --all has just replaced the tasks");
    outputs.begin(plan.needs_gpu ? OutputFolder::kMeasuredDiffs : OutputFolder::kUnmeasuredDiffs);
    return merge_into(&outputs);
  });
}

}  // namespace autotune::tuner

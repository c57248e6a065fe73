#include "tuner/cli/project_tasks.h"

#include "tuner/cli/device_choice.h"
#include "tuner/cli/project.h"
#include "tuner/project/slurm.h"
#include "tuner/project/summary.h"
#include "tuner/system/exit_status.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using rewriter::InputError;
using State = TaskResult::State;

TaskRunner::TaskRunner(const Options& options, OutputFolder* outputs, std::ostream& out)
    : options_(options), session_(outputs, out, Interruption::kAskFirst, [this] {
        if (attempt_) attempt_->discard();
      }) {
  prepare_for_gpu(session_.workspace);
}

void TaskRunner::tune_each(const Plan& plan) {
  const std::vector<const ProfiledKernel*> kernels = plan.tasks();
  for (std::size_t done = 0; const ProfiledKernel* kernel : kernels) {
    session_.say(fmt::format("Tuning {} of {}: {}", ++done, kernels.size(), title_of(plan, *kernel)));
    if (first_edited(plan.profile.sources.at(kernel->unit))) {
      session_.say("  not tuned: its source has been edited");
      continue;
    }
    session_.say(
        "  " + describe(attempt(plan, *kernel,
                                fmt::format("Kernels done: {} of {}. The same command resumes from the cache. For the "
                                            "diff so far:\n{}",
                                            done, kernels.size(), merge_command(options_.out)))));
  }
}

int TaskRunner::tune_one(const Plan& plan, const ProfiledKernel& kernel) {
  session_.say(fmt::format("Task {}: {}", options_.project.task, title_of(plan, kernel)));
  TaskResult result = read_result(options_.out, plan, kernel);
  if (result.state == State::kFinished) {
    session_.say("  already done, " + describe(result));
    return 0;
  }
  if (const auto edited = first_edited(plan.profile.sources.at(kernel.unit)))
    throw InputError(*edited + " has been edited since the tasks were planned. Undo that, or run --all again.");
  session_.interruption.finish_with([] {}, "The task can be run again.");
  result = attempt(plan, kernel, "The task had ended.");
  session_.say("  " + describe(result));
  return result.state == State::kFailed ? kFailure : result.state == State::kRefused ? kBadInput : 0;
}

TaskResult TaskRunner::attempt(const Plan& plan, const ProfiledKernel& kernel, const std::string& standing) {
  {
    const auto whole = session_.interruption.hold_off();
    attempt_.emplace(options_.out, plan, kernel);
  }
  const Exit exit = attempt_->run(session_.workspace);
  TaskResult result;
  session_.interruption.finish_with(
      [&] {
        result = attempt_->publish(exit);
        attempt_.reset();
      },
      standing);
  return result;
}

std::string title_of(const Plan& plan, const ProfiledKernel& kernel) {
  const std::string title = fmt::format("{} in {}", kernel.name, fs::proximate(kernel.unit).string());
  return plan.profile.gpu ? fmt::format("{}, {:.1f}% of the GPU time", title, plan.profile.percent_of(kernel)) : title;
}

int run_task(const Options& options, std::ostream& out) {
  const RunningTask running(options.out);
  const Plan plan = load_plan(options.out);
  const std::vector<const ProfiledKernel*> kernels = plan.tasks();
  if (options.project.task > kernels.size()) {
    throw InputError(
        fmt::format("there is no task {}: {} has {}", options.project.task, options.out.string(), kernels.size()));
  }
  return TaskRunner(options, nullptr, out).tune_one(plan, *kernels[options.project.task - 1]);
}

}  // namespace autotune::tuner

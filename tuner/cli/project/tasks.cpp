#include "tuner/cli/project/tasks.h"

#include <utility>

#include "tuner/cli/device_choice.h"
#include "tuner/cli/project/project.h"
#include "tuner/project/slurm.h"
#include "tuner/project/summary.h"
#include "tuner/system/exit_status.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using rewriter::InputError;
using State = TaskResult::State;

constexpr Seconds kGlance{0.01};

TaskRunner::TaskRunner(const Options& options, OutputFolder* outputs, std::ostream& out)
    : options_(options), session_(outputs, out, Interruption::kAskFirst, [this] {
        for (const Running& each : running_) each.attempt.discard();
      }) {
  prepare_for_gpu(session_.workspace);
}

// The children must end before their workspace does.
TaskRunner::~TaskRunner() {
  const auto whole = session_.interruption.hold_off();
  running_.clear();
}

void TaskRunner::tune_each(const Plan& plan) {
  const TaskSlots slots(options_.project.at_once, usable_cores(), options_.limits.budget);
  const std::vector<const ProfiledKernel*> kernels = plan.tasks();
  std::vector<const ProfiledKernel*> crowded_out;
  std::size_t done = 0;
  const auto finish_one = [&] {
    const Ended ended =
        finish(fmt::format("Kernels done: {} of {}. The same command resumes from the cache. For the diff so far:\n{}",
                           ++done, kernels.size(), merge_command(options_.out)));
    session_.say(fmt::format("  {}{}", ended.had_company ? ended.kernel->name + ": " : "", describe(ended.result)));
    // The GPU's memory may not have been enough for both.
    if (ended.had_company && ended.result.state == State::kFailed) crowded_out.push_back(ended.kernel);
  };
  for (std::size_t number = 0; const ProfiledKernel* kernel : kernels) {
    while (!wait_for_room(slots)) finish_one();
    session_.say(fmt::format("Tuning {} of {}: {}", ++number, kernels.size(), title_of(plan, *kernel)));
    if (first_edited(plan.profile.sources.at(kernel->unit))) {
      session_.say("  not tuned: its source has been edited");
      ++done;
    } else {
      start(plan, *kernel);
    }
  }
  while (!running_.empty()) finish_one();
  for (const ProfiledKernel* kernel : std::exchange(crowded_out, {})) {
    session_.say("Tuning again, alone: " + title_of(plan, *kernel));
    --done;
    start(plan, *kernel);
    finish_one();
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
  start(plan, kernel);
  result = finish("The task had ended.").result;
  session_.say("  " + describe(result));
  return result.state == State::kFailed ? kFailure : result.state == State::kRefused ? kBadInput : 0;
}

void TaskRunner::start(const Plan& plan, const ProfiledKernel& kernel) {
  {
    const auto whole = session_.interruption.hold_off();
    running_.emplace_back(options_.out, plan, kernel);
  }
  running_.back().process = running_.back().attempt.start(session_.workspace);
  for (Running& each : running_) each.had_company |= running_.size() > 1;
}

bool TaskRunner::wait_for_room(const TaskSlots& slots) {
  while (true) {
    std::vector<Seconds> ages;
    for (const Running& each : running_) ages.push_back(each.age.elapsed());
    if (slots.has_room(ages)) return true;
    for (Running& each : running_)
      if (each.process->wait(kGlance)) return false;
  }
}

TaskRunner::Ended TaskRunner::finish(const std::string& standing) {
  auto each = running_.begin();
  std::optional<Exit> exit;
  while (!(exit = each->process->wait(kGlance)))
    if (++each == running_.end()) each = running_.begin();
  each->process.reset();
  Ended ended{&each->kernel, {}, each->had_company};
  session_.interruption.finish_with(
      [&] {
        ended.result = each->attempt.publish(*exit);
        running_.erase(each);
      },
      standing);
  return ended;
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

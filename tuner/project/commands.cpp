#include "tuner/project/commands.h"

#include <algorithm>

#include "tuner/cli/cache_scopes.h"
#include "tuner/cli/device_choice.h"
#include "tuner/cli/exit_status.h"
#include "tuner/cli/interruption.h"
#include "tuner/cli/output_folder.h"
#include "tuner/project/merge.h"
#include "tuner/project/profiling.h"
#include "tuner/project/slurm.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;
using State = TaskResult::State;

// Checked before the output folder is touched.
fs::path saved_captures(const fs::path& given) {
  for (const fs::path& folder : {given / kProjectCaptures, given})
    if (fs::exists(folder / kProfileFile)) return folder;
  throw InputError(fmt::format("with --all, --launch takes the output folder of a run that captured, and {} is none",
                               given.string()));
}

// One run of the tool. Only a task has no `outputs`.
class ProjectRun {
 public:
  ProjectRun(const Options& options, OutputFolder* outputs, std::ostream& out)
      : options_(options), outputs_(outputs), out_(out) {
    prepare_for_gpu(workspace_);
  }

  Plan plan() {
    // The captures are there, so this machine only plans.
    const bool is_for_other_gpus = options_.project.slurm && options_.launch.file && !options_.no_gpu;
    std::vector<std::string> notes;
    const std::optional<runtime::Device> gpu = options_.no_gpu || is_for_other_gpus ? std::nullopt : own_gpu(notes);
    if (gpu && options_.program.empty() && !options_.launch.file)
      throw InputError("--all ranks kernels by a run of your program: add -- PROGRAM ARGS, or --no-gpu");

    const std::string arch = options_.arch.value_or(gpu ? gpu->arch : options_.source.arch);
    if (gpu && !options_.project.slurm) require_arch(*gpu, arch);
    std::vector<CudaUnit> units = cuda_units(options_, arch);
    say(fmt::format("Parsing the build's CUDA files: {}", units.size()));
    std::ranges::move(parse_units(units), std::back_inserter(notes));
    if (std::ranges::none_of(units, [](const CudaUnit& unit) { return unit.inventory.has_value(); }))
      throw InputError(notes.back());

    fs::path captures;
    Profile profile;
    if (options_.launch.file) {
      captures = saved_captures(*options_.launch.file);
      profile = saved_profile(captures, units);
      profile.pass_over_negligible(options_.project.least_percent);
    } else if (gpu) {
      captures = options_.out / kProjectCaptures;
      profile = capture(units, *gpu);
    } else {
      profile = profile_source(units);
    }
    profile.notes.insert(profile.notes.begin(), notes.begin(), notes.end());
    Plan plan = make_plan(options_, std::move(profile), gpu || is_for_other_gpus, captures);
    const fs::path draft = outputs_->drafts() / kProjectTasks;
    store(plan, draft / kPlanFile);
    if (options_.project.slurm && !plan.tasks().empty())
      write_file(draft / kSbatchScript, sbatch_script(plan, options_.out));
    interruption_.finish_with([&] { outputs_->publish(kProjectTasks); }, "No kernel had been tuned yet.");
    return plan;
  }

  void hand_to_slurm(const Plan& plan) {
    for (const std::string& note : plan.profile.notes) say(note);
    for (std::size_t number = 1; const ProfiledKernel* kernel : plan.tasks())
      say(fmt::format("  task {}: {}", number++, title_of(plan, *kernel)));
    say(fmt::format("Submit the tasks, with any flags that your cluster needs:\n  sbatch {}\nOnce they have run:\n{}",
                    quoted_for_shell(options_.out / kProjectTasks / kSbatchScript), merge_command(options_.out)));
  }

  void tune_each(const Plan& plan) {
    const std::vector<const ProfiledKernel*> kernels = plan.tasks();
    for (std::size_t done = 0; const ProfiledKernel* kernel : kernels) {
      say(fmt::format("Tuning {} of {}: {}", ++done, kernels.size(), title_of(plan, *kernel)));
      if (first_edited(plan.profile.sources.at(kernel->unit))) {
        say("  not tuned: its source has been edited");
        continue;
      }
      say("  " +
          describe(attempt(plan, *kernel,
                           fmt::format("Kernels done: {} of {}. The same command resumes from the cache. For the "
                                       "diff so far:\n{}",
                                       done, kernels.size(), merge_command(options_.out)))));
    }
  }

  int tune_one(const Plan& plan, const ProfiledKernel& kernel) {
    say(fmt::format("Task {}: {}", options_.project.task, title_of(plan, kernel)));
    TaskResult result = read_result(options_.out, plan, kernel);
    if (result.state == State::kFinished) {
      say("  already done, " + describe(result));
      return 0;
    }
    if (const auto edited = first_edited(plan.profile.sources.at(kernel.unit)))
      throw InputError(*edited + " has been edited since the tasks were planned. Undo that, or run --all again.");
    interruption_.finish_with([] {}, "The task can be run again.");
    result = attempt(plan, kernel, "The task had ended.");
    say("  " + describe(result));
    return result.state == State::kFailed ? kFailure : result.state == State::kRefused ? kBadInput : 0;
  }

  int merge(Summary summary) {
    std::vector<rewriter::FileChange> changes;
    if (has_news(summary)) {
      if (std::ranges::any_of(summary.kernels, [](const KernelSummary& row) { return !row.result.variants.empty(); }))
        say("Combining the winners, and checking their machine code with nvcc");
      changes = combine_winners(workspace_, cache_for(*summary.plan), summary);
      deliver(summary);
    }
    print_summary(out_, summary);
    say_what_is_left(summary);
    hand_over(summary, changes);
    return exit_status(summary);
  }

  // A merge that has nothing to show must not replace the results of one that had.
  static bool has_news(const Summary& summary) {
    return summary.is_complete() || std::ranges::any_of(summary.kernels, [](const KernelSummary& row) {
             return !row.edited && row.result.state == State::kFinished;
           });
  }

 private:
  void say(const std::string& line) {
    interruption_.hold_off().unlock();
    out_ << printable(line) << '\n' << std::flush;
  }

  std::optional<runtime::Device> own_gpu(std::vector<std::string>& notes) {
    const auto [device, why_none] = find_gpu(options_);
    if (device) return device;
    if (options_.project.slurm) {
      throw InputError(
          fmt::format("capturing needs a GPU ({}). Run this under srun, or give --launch or --no-gpu.", why_none));
    }
    say(notes.emplace_back(fmt::format("No GPU ({}). Variants are compiled, but not run or timed.", why_none)));
    return std::nullopt;
  }

  Profile capture(const std::vector<CudaUnit>& units, const runtime::Device& gpu) {
    say("Running the program on " + gpu.name);
    const fs::path draft = outputs_->drafts() / kProjectCaptures;
    Profile profile =
        profile_program(workspace_, open_cache(options_, runtime::Toolkit::find()), options_, units, draft);
    descendants_.end(Seconds(1));  // what the program left running would disturb the timing
    profile.gpu = gpu.name;
    store(profile, draft / kProfileFile);
    // The old tasks go first, or they could run on the new captures.
    const auto whole = interruption_.hold_off();
    outputs_->set_aside(kProjectTasks);
    outputs_->publish(kProjectCaptures);
    return profile;
  }

  static std::string title_of(const Plan& plan, const ProfiledKernel& kernel) {
    const std::string title = fmt::format("{} in {}", kernel.name, fs::proximate(kernel.unit).string());
    return plan.profile.gpu ? fmt::format("{}, {:.1f}% of the GPU time", title, plan.profile.percent_of(kernel))
                            : title;
  }

  static Cache cache_for(const Plan& plan) {
    return open_cache({.no_cache = std::ranges::count(plan.options, "--no-cache") > 0}, runtime::Toolkit::find());
  }

  TaskResult attempt(const Plan& plan, const ProfiledKernel& kernel, const std::string& standing) {
    {
      const auto whole = interruption_.hold_off();
      attempt_.emplace(options_.out, plan, kernel);
    }
    const Exit exit = attempt_->run(workspace_);
    TaskResult result;
    interruption_.finish_with(
        [&] {
          result = attempt_->publish(exit);
          attempt_.reset();
        },
        standing);
    return result;
  }

  // On a full disk the terminal is the only place for the diff.
  void deliver(const Summary& summary) {
    try {
      write_summary(summary, options_.out, outputs_->drafts());
    } catch (const std::system_error&) {
      say(summary.diff.text);
      throw;
    }
    interruption_.finish_with([&] { outputs_->finish({kProjectCaptures, kProjectTasks}); },
                              "The run had finished, and its results are in " + options_.out.string());
  }

  void say_what_is_left(const Summary& summary) {
    std::vector<std::size_t> tasks;
    for (const KernelSummary& row : summary.kernels)
      if (row.needs_another_attempt()) tasks.push_back(row.task);
    if (!tasks.empty()) {
      say(fmt::format("These tasks are missing or failed: {}. To run just those, and merge again:\n{}\n{}",
                      fmt::join(tasks, ", "), task_commands(options_.out, tasks), merge_command(options_.out)));
    }
    if (std::ranges::any_of(summary.kernels, [](const KernelSummary& row) { return row.edited.has_value(); }))
      say("Results for source that has been edited are not used. Undo the edit and merge again, or run --all again.");
  }

  void hand_over(const Summary& summary, const std::vector<rewriter::FileChange>& changes) {
    if (options_.apply && summary.is_complete() && summary.plan->needs_gpu && !changes.empty()) {
      interruption_.finish_with([&] { apply_changes(changes); }, "The diff had been applied.");
      say("Applied the diff.");
      return;
    }
    if (options_.apply) {
      say(summary.is_complete() ? "Nothing was applied: --apply takes only measured winners."
                                : "Nothing was applied: the remaining tasks need the source as it is.");
    }
    if (!changes.empty())
      say("To apply: " + apply_command(summary.diff, options_.out / summary.diff_file(), fs::current_path()));
  }

  int exit_status(const Summary& summary) {
    if (options_.fail_if_faster && summary.kernels_in_diff() > 0) {
      const double percent = 100 * (summary.projected_speedup().value_or(1) - 1);
      if (percent >= *options_.fail_if_faster) {
        say(fmt::format("Failing: the GPU time is projected to be {:.0f}% faster, and --fail-if-faster is {:g}.",
                        percent, *options_.fail_if_faster));
        return kCouldBeFaster;
      }
    }
    return summary.is_complete() ? 0 : kFailure;
  }

  std::string clear_up() const {
    if (attempt_) attempt_->discard();
    return outputs_ != nullptr ? outputs_->give_up() : "";
  }

  const Options& options_;
  OutputFolder* outputs_;
  std::ostream& out_;
  std::optional<Attempt> attempt_;
  Workspace workspace_;
  Descendants descendants_;
  Interruption interruption_{workspace_, descendants_, out_, [this] { return clear_up(); }, Interruption::kAskFirst};
};

template <class Steps>
int with_outputs(const Options& options, std::ostream& out, const Steps& steps) {
  OutputFolder outputs(options.out);
  try {
    ProjectRun run(options, &outputs, out);
    return steps(run);
  } catch (const std::exception&) {
    out << outputs.give_up() << std::flush;
    throw;
  }
}

}  // namespace

int tune_project(const Options& options, std::ostream& out) {
  if (options.launch.file) saved_captures(*options.launch.file);
  list_units(options.project.build);
  RunningTask::require_none(options.out);
  Plan plan;  // outlives the run, whose attempt refers to it
  return with_outputs(options, out, [&](ProjectRun& run) {
    plan = run.plan();
    if (options.project.slurm && !plan.tasks().empty()) {
      run.hand_to_slurm(plan);
      return 0;
    }
    run.tune_each(plan);
    return run.merge(collect_results(options.out, plan));
  });
}

int run_task(const Options& options, std::ostream& out) {
  const RunningTask running(options.out);
  const Plan plan = load_plan(options.out);
  const std::vector<const ProfiledKernel*> kernels = plan.tasks();
  if (options.project.task > kernels.size()) {
    throw InputError(
        fmt::format("there is no task {}: {} has {}", options.project.task, options.out.string(), kernels.size()));
  }
  return ProjectRun(options, nullptr, out).tune_one(plan, *kernels[options.project.task - 1]);
}

int merge_project(const Options& options, std::ostream& out) {
  const Plan plan = load_plan(options.out);
  if (!plan.needs_gpu && (options.apply || options.fail_if_faster)) {
    throw InputError(fmt::format("--{} needs timed variants, and these tasks are for --no-gpu",
                                 options.apply ? "apply" : "fail-if-faster"));
  }
  Summary summary = collect_results(options.out, plan);
  if (!ProjectRun::has_news(summary)) return ProjectRun(options, nullptr, out).merge(std::move(summary));
  return with_outputs(options, out, [&](ProjectRun& run) {
    if (load_plan(options.out).id != plan.id) throw InputError("a new run with --all has just replaced the tasks");
    return run.merge(std::move(summary));
  });
}

}  // namespace autotune::tuner

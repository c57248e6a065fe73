#include "tuner/cli/project/project.h"

#include <algorithm>

#include "tuner/cli/cache_scopes.h"
#include "tuner/cli/device_choice.h"
#include "tuner/cli/project/build.h"
#include "tuner/cli/project/extensions.h"
#include "tuner/cli/project/merge.h"
#include "tuner/cli/project/tasks.h"
#include "tuner/project/merge.h"
#include "tuner/project/profiling.h"
#include "tuner/project/slurm.h"
#include "tuner/rebuild/recorded_build.h"
#include "tuner/report/text.h"
#include "tuner/source/compile_commands.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

fs::path saved_captures(const fs::path& given) {
  for (const fs::path& folder : {given / kProjectCaptures, given})
    if (fs::exists(folder / kProfileFile)) return folder;
  throw InputError(fmt::format("with --all, --launch takes the output folder of a run that captured, and {} is none",
                               given.string()));
}

std::optional<runtime::Device> own_gpu(Session& session, const Options& options, std::vector<std::string>& notes) {
  const auto [device, why_none] = find_gpu(options);
  if (device) return device;
  if (options.project.slurm) {
    throw InputError(fmt::format(
        "capturing needs a GPU that works. {}. Run this under srun, or give --launch or --no-gpu.", why_none));
  }
  session.say(notes.emplace_back(fmt::format("{}. Variants are compiled, but not run or timed.", why_none)));
  return std::nullopt;
}

Profile capture(Session& session, const Options& options, const std::vector<CudaUnit>& units,
                const runtime::Device& gpu, const std::optional<ProjectCopy>& copy) {
  session.say("Capturing on " + gpu.name);
  const Program program{options.program, options.watch, [&](const std::string& line) { session.say(line); }};
  const fs::path draft = session.outputs->drafts() / kProjectCaptures;
  Profile profile = profile_program(session.workspace, open_cache(options, runtime::Toolkit::find()), options, units,
                                    draft, copy ? copy->moved(program) : program);
  profile.gpu = gpu.name;
  store(profile, draft / kProfileFile);
  // The old tasks go first, or they could run on the new captures.
  const auto whole = session.interruption.hold_off();
  session.outputs->set_aside(kProjectTasks);
  session.outputs->publish(kProjectCaptures);
  return profile;
}

// A program may need what a copy lacks, or write where it may not from there. The user's own build of it can do both.
Profile capture_in_copy_or_own(Session& session, const Options& options, const std::vector<CudaUnit>& units,
                               const runtime::Device& gpu, std::optional<ProjectCopy>& copy) try {
  return capture(session, options, units, gpu, copy);
} catch (const InputError& error) {
  const fs::path program = options.program.front();
  if (!copy || !options.parameters.empty() || (program.has_parent_path() && !fs::exists(program))) throw;
  const std::string note =
      "No patched program is built or measured: in a copy of the project, " +
      (copy->strayed().empty() ? copy->outward(headline(error.what())) : "the program " + copy->strayed());
  session.say(note);
  copy.reset();
  fs::remove_all(session.outputs->drafts() / kProjectCaptures);
  Profile profile = capture(session, options, units, gpu, copy);
  profile.notes.push_back(note);
  return profile;
}

void begin_outputs(Session& session, const Options& options, bool needs_gpu) {
  std::vector<std::string> folders{kProjectTasks};
  if (needs_gpu && !options.launch.file) folders.emplace_back(kProjectCaptures);
  if (options.project.build.empty()) folders.emplace_back(kProjectBuild);
  const auto whole = session.interruption.hold_off();
  Attempt::remove_abandoned(options.out);
  session.outputs->begin(needs_gpu ? OutputFolder::kMeasuredDiffs : OutputFolder::kUnmeasuredDiffs, folders);
}

Plan plan_project(Session& session, Options& options, std::optional<ProjectCopy>& copy) {
  // The captures are there, so this machine only plans.
  const bool is_for_other_gpus = options.project.slurm && options.launch.file && !options.no_gpu;
  std::vector<std::string> notes;
  const std::optional<runtime::Device> gpu =
      options.no_gpu || is_for_other_gpus ? std::nullopt : own_gpu(session, options, notes);
  if (gpu && options.program.empty() && !options.launch.file)
    throw InputError("--all ranks kernels by a run of your program: add -- PROGRAM ARGS, or --no-gpu");
  if (!gpu && options.project.build.empty() && options.project.build_command.empty())
    throw InputError(
        "a program's extensions are found by a run on the GPU. Without one, add -p BUILD_DIR or --build COMMAND");

  const std::string arch = options.arch.value_or(gpu ? gpu->arch : options.source.arch);
  if (gpu && !options.project.slurm) require_arch(*gpu, arch);
  const bool needs_gpu = gpu || is_for_other_gpus;
  begin_outputs(session, options, needs_gpu);
  if (gpu) session.workspace.gpu_turns().share(gpu->id());
  if (!options.project.build_command.empty()) {
    if (std::optional<ProjectCopy> built = build_copy(session, options, gpu.has_value(), notes))
      copy.emplace(*std::move(built));
  } else if (options.project.build.empty()) {
    find_extensions(session, options, notes);
  }
  std::vector<CudaUnit> units = cuda_units(options, arch);
  session.say(fmt::format("Parsing the build's CUDA files: {}", units.size()));
  std::ranges::move(parse_units(units), std::back_inserter(notes));
  if (std::ranges::none_of(units, [](const CudaUnit& unit) { return unit.inventory.has_value(); }))
    throw InputError(notes.back());

  fs::path captures;
  Profile profile;
  if (options.launch.file) {
    captures = saved_captures(*options.launch.file);
    profile = saved_profile(captures, units);
    profile.pass_over_negligible(options.project.least_percent);
  } else if (gpu) {
    captures = options.out / kProjectCaptures;
    profile = capture_in_copy_or_own(session, options, units, *gpu, copy);
  } else {
    profile = profile_source(units);
  }
  profile.notes.insert(profile.notes.begin(), notes.begin(), notes.end());
  Plan plan = make_plan(options, std::move(profile), needs_gpu, captures);
  const fs::path draft = session.outputs->drafts() / kProjectTasks;
  store(plan, draft / kPlanFile);
  if (options.project.slurm && !plan.tasks().empty())
    write_file(draft / kSbatchScript, sbatch_script(plan, options.out));
  Attempt::expect_results(draft, plan);
  session.interruption.finish_with([&] { session.outputs->publish(kProjectTasks); }, "No kernel had been tuned yet.");
  return plan;
}

void hand_to_slurm(Session& session, const Options& options, const Plan& plan) {
  for (const std::string& note : plan.profile.notes) session.say(note);
  for (std::size_t number = 1; const ProfiledKernel* kernel : plan.tasks())
    session.say(fmt::format("  task {}: {}", number++, title_of(plan, *kernel)));
  session.say(
      fmt::format("Submit the tasks, with any flags that your cluster needs:\n  sbatch {}\nOnce they have run:\n{}",
                  quoted_for_shell(options.out / kProjectTasks / kSbatchScript), merge_command(options.out)));
}

}  // namespace

int tune_project(Options options, std::ostream& out) {
  // A mistake in these must show before the output folder is touched.
  if (options.launch.file) saved_captures(*options.launch.file);
  if (!options.project.build.empty()) list_units(options.project.build);
  RunningTask::require_none(options.out);

  OutputFolder outputs(options.out);
  return guarding(outputs, out, [&] {
    Plan plan;  // outlives the runner, whose attempt refers to it
    TaskRunner runner(options, &outputs, out);
    std::optional<ProjectCopy> copy;
    plan = plan_project(runner.session(), options, copy);
    if (options.project.slurm && !plan.tasks().empty()) {
      hand_to_slurm(runner.session(), options, plan);
      return 0;
    }
    runner.tune_each(plan);
    return merge_results(runner.session(), options, collect_results(options.out, plan), copy ? &*copy : nullptr);
  });
}

}  // namespace autotune::tuner

#include "tuner/launch/project_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <system_error>
#include <tuple>
#include <utility>

#include "tuner/launch/capture.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

std::vector<KernelTime> add_up(const fs::path& folder) {
  std::map<std::pair<std::size_t, std::string>, KernelTime> totals;
  std::error_code none_used_the_gpu;
  for (const fs::path& process : fs::directory_iterator(folder / kProcessesFolder, none_used_the_gpu)) {
    std::vector<std::string> names;
    std::ifstream list(process / kNamesFile);
    for (std::string name; std::getline(list, name);) names.push_back(name);
    std::ifstream executions(process / kExecutionsFile, std::ios::binary);
    for (Execution execution; executions.read(reinterpret_cast<char*>(&execution), sizeof execution);) {
      if (execution.name >= names.size()) continue;
      const std::string& name = names[execution.name];
      // A kernel in a header has another mangled name in each unit, if it is in an anonymous namespace.
      KernelTime& total = totals[{execution.target, execution.target == Execution::kNoTarget ? name : ""}];
      if (total.launches++ == 0) std::tie(total.target, total.mangled) = std::tie(execution.target, name);
      total.microseconds += execution.launch.microseconds;
      if (execution.launch.number != 0) total.recordable.push_back(execution.launch);
    }
  }
  std::vector<KernelTime> kernels;
  for (auto& [key, total] : totals) {
    std::ranges::sort(total.recordable, {}, &TimedLaunch::number);
    kernels.push_back(std::move(total));
  }
  std::ranges::sort(kernels, {}, [](const KernelTime& kernel) {
    return std::tuple(-kernel.microseconds, kernel.target, kernel.mangled);
  });
  return kernels;
}

Copies copies_in(const fs::path& folder) {
  Copies all;
  std::error_code none_used_the_gpu;
  for (const fs::path& process : fs::directory_iterator(folder / kProcessesFolder, none_used_the_gpu)) {
    for (const Copies& one : records_in<Copies>(read_file(process / kCopiesFile)))
      all = {all.bytes + one.bytes, all.digest + one.digest};
  }
  return all;
}

void require_watched(const fs::path& folder) {
  if (fs::exists(obstacle_file(folder)))
    throw std::runtime_error("cannot watch the program: " + read_file(obstacle_file(folder)));
}

ProgramEnd run_with(const ProjectRequest& request, Workspace& workspace, const Program& program,
                    const WatchedRun& run) {
  save_request(request, run.folder);
  try {
    return run_watched(workspace, program, run);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

ProgramTimes take_census(Workspace& workspace, const Program& program, ProjectRequest request, const fs::path& folder) {
  constexpr Seconds kTimeToFlush{0.7};
  request.takes_census = true;
  const ProgramEnd end = run_with(request, workspace, program, {.folder = folder, .time_to_flush = kTimeToFlush});
  require_watched(folder);

  ProgramTimes times{add_up(folder), end};
  const bool was_ended = end.cause != ProgramEnd::kByItself;
  if (times.kernels.empty()) {
    const std::string story =
        with_output(was_ended || end.has_failed() ? "the program " + end.describe() + " before it had run a kernel"
                                                  : "the program ended without running a kernel",
                    folder);
    workspace.require_room(story);
    throw InputError(story.substr(0, story.find_last_not_of('\n') + 1));
  }
  if (was_ended) {
    times.notes.push_back(end.warning() + " The shares are of the part that ran.");
  } else if (end.has_failed()) {
    times.notes.push_back(
        fmt::format("The program {}, so the shares are of the part that ran. Check that it works.", end.describe()));
  }
  return times;
}

}  // namespace

ProgramTimes time_and_record(Workspace& workspace, const Program& program, ProjectRequest request) {
  return take_census(workspace, program, std::move(request), workspace.fresh_path("capture"));
}

std::vector<PythonProcess> find_python_processes(Workspace& workspace, const Program& program,
                                                 const std::string& cupti_library) {
  const fs::path folder = workspace.fresh_path("capture");
  take_census(workspace, program, {.cupti_library = cupti_library, .lists_libraries = true}, folder);
  std::vector<PythonProcess> found;
  for (const fs::path& process : fs::directory_iterator(folder / kProcessesFolder)) {
    PythonProcess python{.libraries = process / kLibrariesFile};
    std::ifstream names(process / kInterpreterFile);
    if (std::getline(names, python.interpreter, '\0') && std::getline(names, python.path, '\0') &&
        fs::exists(python.libraries))
      found.push_back(std::move(python));
  }
  return found;
}

ProgramTimes time_and_digest(Workspace& workspace, const Program& program, const std::string& cupti_library) {
  const fs::path folder = workspace.fresh_path("capture");
  const ProgramEnd end = run_with({.cupti_library = cupti_library, .takes_census = true, .digests_copies = true},
                                  workspace, program, {.folder = folder, .runs_tuned_kernels = true});
  require_watched(folder);
  ProgramTimes times{.kernels = add_up(folder), .end = end, .copies = copies_in(folder)};
  fs::remove_all(folder);
  return times;
}

ProgramEnd record_again(Workspace& workspace, const Program& program, ProjectRequest request, const ProgramEnd& first) {
  request.takes_census = false;
  const auto is_done = [](const Target& target) {
    const CaptureRequest& wanted = target.request;
    return wanted.launches.empty() || holds_capture(wanted.folder_of(wanted.launches.back())) ||
           fs::exists(obstacle_file(wanted.destination));
  };
  const auto progress = [&]() -> std::string {
    return std::ranges::all_of(request.targets, is_done) ? "There is nothing more to record." : "";
  };
  return run_with(request, workspace, program, {workspace.fresh_path("capture"), progress, first});
}

}  // namespace autotune::tuner

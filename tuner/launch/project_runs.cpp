#include "tuner/launch/project_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <system_error>
#include <tuple>
#include <utility>

#include "tuner/launch/capture.h"
#include "tuner/launch/watched_run.h"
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

std::unique_ptr<Process> start(Workspace& workspace, const Program& program, const ProjectRequest& request,
                               const fs::path& folder) {
  save_request(request, folder);
  try {
    return start_watched(workspace, program.command, folder);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

std::optional<Exit> run_to_limit(Process& process, Seconds limit, const fs::path& folder) {
  constexpr Seconds kTimeToFlush{0.7};
  if (const std::optional<Exit> exit = process.wait(limit)) return exit;
  write_file(folder / kEndingSoonFile, "");
  process.wait(kTimeToFlush);
  return std::nullopt;
}

}  // namespace

ProgramTimes time_and_record(Workspace& workspace, const Program& program, ProjectRequest request) {
  request.takes_census = true;
  const fs::path folder = workspace.fresh_path("capture");
  const std::optional<Exit> exit = run_to_limit(*start(workspace, program, request, folder), program.limit, folder);
  if (fs::exists(obstacle_file(folder)))
    throw std::runtime_error("cannot watch the program: " + read_file(obstacle_file(folder)));

  ProgramTimes times{add_up(folder)};
  if (times.kernels.empty()) {
    const std::string story =
        with_output(!exit ? fmt::format("the program finished no kernel within {:g} s (--watch gives it longer)",
                                        program.limit.count())
                    : exit->succeeded() ? "the program ended without running a kernel"
                                        : "the program " + exit->describe() + " before it had run a kernel",
                    folder);
    workspace.require_room(story);
    throw InputError(story.substr(0, story.find_last_not_of('\n') + 1));
  }
  if (!exit) {
    times.notes.push_back(
        fmt::format("The program was ended after {:g} s, so the shares are of that part. --watch gives it longer.",
                    program.limit.count()));
  } else if (!exit->succeeded()) {
    times.notes.push_back(
        fmt::format("The program {}, so the shares are of the part that ran. Check that it works.", exit->describe()));
  }
  return times;
}

void record_again(Workspace& workspace, const Program& program, ProjectRequest request) {
  constexpr Seconds kPollTime{0.02};
  request.takes_census = false;
  const auto is_done = [](const Target& target) {
    const CaptureRequest& wanted = target.request;
    return wanted.launches.empty() || holds_capture(wanted.folder_of(wanted.launches.back())) ||
           fs::exists(obstacle_file(wanted.destination));
  };
  const std::unique_ptr<Process> process = start(workspace, program, request, workspace.fresh_path("capture"));
  // It must get as far as the first run did, and has more to record on the way.
  for (const Stopwatch stopwatch; stopwatch.elapsed() < 2 * program.limit;)
    if (process->wait(kPollTime) || std::ranges::all_of(request.targets, is_done)) return;
}

}  // namespace autotune::tuner

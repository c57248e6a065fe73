#include "tuner/launch/watched_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>
#include <thread>

#include "rewriter/tunings.h"
#include "tuner/launch/capture_request.h"
#include "tuner/system/ctrl_c.h"
#include "tuner/system/descendants.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kPollTime{0.005};
constexpr Seconds kTimeToRemind{2};  // most programs end sooner than this after their last launch
constexpr Seconds kTimeToEnd{5};     // between the signal that a program can handle and SIGKILL

std::unique_ptr<Process> start(Workspace& workspace, const Program& program, const WatchedRun& run) {
  const fs::path library = private_folder() / "libcuda-autotune-capture.so";
  if (!fs::exists(library)) throw std::runtime_error("the installation lacks " + library.string());
  Command command{.words = program.command,
                  .environment = {{"CUDA_INJECTION64_PATH", library}, {kCaptureFolderVariable, run.folder}},
                  .output = run.folder / "output",
                  .is_users = true,
                  .folder = program.folder};
  if (!run.runs_tuned_kernels) command.environment[rewriter::kOffVariable] = "1";
  command.environment.insert(program.environment.begin(), program.environment.end());
  return workspace.start(command);
}

// A program's first process, and those that it leaves running when it exits.
class RunningProgram {
 public:
  RunningProgram(Workspace& workspace, const Program& program, const WatchedRun& run)
      : process_(start(workspace, program, run)) {}

  std::optional<Exit> first_exit() const { return process_->wait(Seconds(0)); }

  bool ends_within(Seconds limit) const {
    for (const Stopwatch stopwatch; !first_exit() || !orphans_.groups().empty(); std::this_thread::sleep_for(kPollTime))
      if (stopwatch.elapsed() >= limit) return false;
    return true;
  }

  // Each process gets the signal once, as from a terminal: a second would cut its own clearing up short.
  bool ends_by(int signal) const {
    std::set<pid_t> signalled;
    for (const Stopwatch stopwatch; stopwatch.elapsed() < kTimeToEnd;) {
      std::set<pid_t> groups = orphans_.groups();
      groups.insert(process_->id());
      for (const pid_t group : groups)
        if (signalled.insert(group).second) kill(-group, signal);
      if (ends_within(kPollTime)) return true;
    }
    return false;
  }

 private:
  Orphans orphans_;  // first, so that it sees all that the program starts
  std::unique_ptr<Process> process_;
};

// Returns when the program has ended, or is to be.
ProgramEnd await(const RunningProgram& running, const Program& program, const WatchedRun& run) {
  std::optional<Seconds> limit = program.limit;
  // A second run must get as far as the first did, and has more to record on the way.
  if (limit && run.first) *limit *= 2;
  const bool cannot_finish = run.first && run.first->cause == ProgramEnd::kWatch;

  std::optional<Stopwatch> idle;
  bool has_reminded = false;
  for (const Stopwatch stopwatch; !running.ends_within(kPollTime);) {
    if (CtrlC::was_pressed()) return {ProgramEnd::kCtrlC};
    if (limit && stopwatch.elapsed() > *limit) return {.cause = ProgramEnd::kWatch, .limit = *limit};
    if (!idle && (running.first_exit() || !run.progress().empty())) idle.emplace();
    if (cannot_finish && !run.progress().empty()) return {.cause = ProgramEnd::kWatch, .limit = stopwatch.elapsed()};
    if (has_reminded || !idle || idle->elapsed() < kTimeToRemind) continue;
    has_reminded = true;
    program.say(running.first_exit()
                    ? "The program has exited. Waiting for the processes that it left running; Ctrl-C ends them."
                    : run.progress() + " Still waiting for the program to finish; Ctrl-C ends it.");
  }
  // A key that was pressed just too late still means that the program is not to run again.
  return {CtrlC::was_pressed() ? ProgramEnd::kCtrlC : ProgramEnd::kByItself, *running.first_exit()};
}

}  // namespace

std::string ProgramEnd::describe() const {
  if (cause == kByItself) return exit.describe();
  return cause == kCtrlC ? "was ended by Ctrl-C" : fmt::format("was ended after {:.4g} s by --watch", limit.count());
}

ProgramEnd run_watched(Workspace& workspace, const Program& program, const WatchedRun& run) {
  // The first run times the launches.
  const GpuTurns::Turn turn = run.first ? GpuTurns::Turn() : workspace.gpu_turns().take();
  const CtrlC ctrl_c;
  const RunningProgram running(workspace, program, run);
  program.say(fmt::format("Running the program{}, and waiting for it to finish{}. Ctrl-C ends it and goes on to tune.",
                          run.first ? " again to record later launches" : "",
                          program.limit ? " or for --watch to end it" : ""));
  const ProgramEnd end = await(running, program, run);
  if (end.cause == ProgramEnd::kByItself) return end;

  const std::ofstream ending_soon(run.folder / kEndingSoonFile);
  running.ends_within(run.time_to_flush);
  if (!running.ends_by(end.cause == ProgramEnd::kCtrlC ? SIGINT : SIGTERM)) {
    program.say(
        fmt::format("The program has not ended within {:g} s of the signal, so it is killed.", kTimeToEnd.count()));
    running.ends_by(SIGKILL);
  }
  return end;
}

std::string with_output(const std::string& story, const fs::path& folder) {
  // A program that hangs may have printed gigabytes.
  constexpr std::uintmax_t kShownBytes = 2000;
  const fs::path output = folder / "output";
  std::string text(std::min(fs::file_size(output), kShownBytes), '\0');
  std::ifstream(output, std::ios::binary).seekg(-std::ssize(text), std::ios::end).read(text.data(), std::ssize(text));
  return text.empty() ? story : story + ". Its output ended with:\n" + text;
}

}  // namespace autotune::tuner

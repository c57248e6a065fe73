#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "tuner/system/channel.h"
#include "tuner/system/gpu_turns.h"
#include "tuner/system/process.h"

namespace autotune::tuner {

struct Finished {
  std::optional<Exit> exit;  // nothing if it was killed at the time limit
  std::string output;

  bool succeeded() const { return exit && exit->succeeded(); }
};

// One run's scratch folder and child processes. A janitor process kills the children and removes the folder as soon as
// this object or the tool itself is gone, be it by Ctrl-C, a crash or SIGKILL. Safe to use from several threads.
class Workspace {
 public:
  // Under XDG_CACHE_HOME, or ~/.cache.
  static std::filesystem::path default_parent();

  explicit Workspace(const std::filesystem::path& parent = default_parent());
  ~Workspace();

  const std::filesystem::path& folder() const { return folder_; }

  // A path in the scratch folder that nothing has used.
  std::filesystem::path fresh_path(std::string_view stem);

  // The child's temporary files go to the scratch folder too, unless it is the user's program.
  std::unique_ptr<Process> start(Command command);
  Finished run(Command command, Seconds limit);

  // For the children that run kernels.
  GpuTurns& gpu_turns() { return gpu_turns_; }

  // For a child that failed with this output. Throws std::system_error if a full disk is why, so that the blame does
  // not fall on the user's code.
  void require_room(std::string_view output) const;

  // For a process that is about to end while its other threads run on. After freeze(), a thread that wants a path or a
  // child waits for ever. clear() has the janitor do its work now, and waits at most `limit` for it.
  void freeze() { gate_.lock(); }
  void clear(Seconds limit);

 private:
  std::filesystem::path folder_;
  std::atomic<int> paths_ = 0;
  std::mutex gate_;
  std::mutex janitor_mutex_;
  std::optional<Channel> to_janitor_;
  std::optional<Process> janitor_;
  GpuTurns gpu_turns_;
};

// The janitor's side. Returns when the workspace is gone and has been cleared away.
void serve_as_janitor(const Channel& channel, const std::filesystem::path& folder);

// The program that serves as the janitor, a compiler or the GPU worker.
std::filesystem::path worker_program();

}  // namespace autotune::tuner

// One kernel's part of a plan: the single-kernel command, as a child process. It works in a folder that no other
// attempt has, which takes the kernel's name in one rename if it succeeds. So a task can fail, be killed or run twice
// at once, on a file system without locks, and the first whole result stays.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "rewriter/reordering.h"
#include "tuner/project/plan.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

// A diff that a task confirmed or, without a GPU, compiled.
struct TunedVariant {
  std::string recipe;
  bool is_guarded = false;
  std::string machine_code;  // a digest
  bool is_launched = true;   // and its host function is not left for the user to call
  rewriter::Measured measured;
  std::size_t diff_lines = 0;
  bool keeps_bits = true;
};

struct TaskResult {
  enum class State {
    kMissing,
    kFinished,
    kRefused,  // the kernel or its launch is at fault, so another attempt would end alike
    kFailed,
  };

  State state = State::kMissing;
  std::string reason;
  std::filesystem::path folder;  // with log.txt; empty if it is missing

  std::string arch;
  bool has_other_gain = false;         // one that was passed over or cannot be had as a diff, as `reason` says
  std::vector<TunedVariant> variants;  // the winner, and then any that leaves the launch alone
};

TaskResult read_result(const std::filesystem::path& out, const Plan& plan, const ProfiledKernel& kernel);

class Attempt {
 public:
  Attempt(const std::filesystem::path& out, const Plan& plan, const ProfiledKernel& kernel);
  ~Attempt() { discard(); }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  // Each of the child's stages has a time limit of its own.
  std::unique_ptr<Process> start(Workspace& workspace) const;

  // Gives the task's result as it then stands, which may be another attempt's.
  TaskResult publish(const Exit& exit) const;

  void discard() const;

  // Lists the folders that attempts may leave in a plan's folder `tasks`. They cannot do so themselves without a lock.
  static void expect_results(const std::filesystem::path& tasks, const Plan& plan);
  // Those of attempts that were killed.
  static void remove_abandoned(const std::filesystem::path& out);

 private:
  std::filesystem::path out_;
  const Plan& plan_;
  const ProfiledKernel& kernel_;
  std::filesystem::path folder_;
};

// Held by a task while it runs, so that a new plan does not take its folder away.
class RunningTask {
 public:
  explicit RunningTask(const std::filesystem::path& out);
  ~RunningTask();
  RunningTask(const RunningTask&) = delete;
  RunningTask& operator=(const RunningTask&) = delete;

  // Throws rewriter::InputError if there is one, as far as the file system tells.
  static void require_none(const std::filesystem::path& out);

 private:
  int lock_ = -1;
};

}  // namespace autotune::tuner

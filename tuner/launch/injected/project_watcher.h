// Times every kernel of a program, and records launches of those whose source is known. A launch that cannot be
// recorded costs only its own kernel. Runs inside that program, as part of the capture library.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <atomic>
#include "tuner/launch/injected/activity.h"
#include "tuner/launch/injected/graph_gates.h"
#include "tuner/launch/injected/recorder.h"
#include "tuner/launch/project_request.h"

namespace autotune::tuner {

// Safe to use from several threads.
class ProjectWatcher {
 public:
  explicit ProjectWatcher(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  const ProjectRequest& request() const { return request_; }
  LoadedVariables& variables() { return variables_; }
  GraphGates& gates() { return gates_; }

  void before(const char* mangled, const PendingLaunch& launch, std::uint32_t correlation);
  void count(std::span<const KernelActivity> kernels);
  void count(const Copies& copies);

 private:
  struct Progress {
    std::optional<bool> is_chosen;  // among the program's processes
    std::size_t launches = 0;
  };

  std::vector<std::size_t> targets_named(const std::string& mangled) const;
  std::size_t target_of(const char* mangled, CUfunction function);
  std::optional<std::size_t> awaited(const char* mangled, CUfunction function);
  bool records_next(std::size_t target, const PendingLaunch& launch) const;
  TimedLaunch watch(std::size_t target, const PendingLaunch& launch, const std::vector<runtime::DeviceSpan>& pooled);

  std::filesystem::path folder_;
  std::filesystem::path own_folder_;  // of this process
  std::atomic<bool> has_named_interpreter_ = false;
  ProjectRequest request_;
  LoadedVariables variables_;

  std::mutex launch_mutex_;
  std::map<std::pair<std::string, CUfunction>, std::size_t> targets_;
  std::vector<Progress> progress_;

  // Apart from the rest, because times can arrive while a launch is being recorded.
  std::mutex census_mutex_;
  std::unordered_map<std::uint32_t, Execution> running_;  // by correlation
  std::unordered_map<std::string, Execution> by_name_;    // all that a name alone tells
  std::ofstream names_;
  std::ofstream executions_;
  std::ofstream copies_;

  GraphGates gates_;
};

}  // namespace autotune::tuner

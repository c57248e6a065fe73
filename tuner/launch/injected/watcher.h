// Counts, times and records a program's launches of one kernel. Runs inside that program, as part of the capture
// library.
#pragma once

#include <cuda.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "runtime/interval.h"
#include "tuner/launch/capture_request.h"
#include "tuner/launch/injected/graph_gates.h"
#include "tuner/launch/injected/recorder.h"

namespace autotune::tuner {

// Safe to use from several threads.
class Watcher {
 public:
  // A launch between the driver's entry and its exit.
  struct Timing {
    TimedLaunch launch;
    CUstream stream = nullptr;
    runtime::Interval interval;
  };

  explicit Watcher(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  const CaptureRequest& request() const { return request_; }
  LoadedVariables& variables() { return variables_; }

  GraphGates& gates() { return gates_; }

  bool watches(const char* mangled);

  // Throws a sentence for the user.
  std::optional<Timing> before(const PendingLaunch& launch);
  void after(Timing timing, bool was_launched);

 private:
  std::optional<std::size_t> awaited(const char* mangled);
  bool records_next();

  std::filesystem::path folder_;
  CaptureRequest request_;
  LoadedVariables variables_;

  std::mutex mutex_;
  std::unordered_map<std::string, bool> is_watched_;
  std::optional<bool> is_chosen_;  // among the program's processes
  std::size_t launches_ = 0;
  std::ofstream census_;
  GraphGates gates_;
};

}  // namespace autotune::tuner

// Runs inside the user's program, as part of the capture library.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/memory.h"
#include "runtime/module.h"
#include "tuner/launch/capture_request.h"

namespace autotune::tuner {

// A launch that the program has asked the driver for, in any of the driver's ways.
struct PendingLaunch {
  CUfunction function = nullptr;  // the CUDA runtime passes a CUkernel here
  LaunchShape shape;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  runtime::LaunchManner manner;
  bool is_held = false;  // it is a node of a running graph, which waits just before it
};

bool goes_into_graph(const PendingLaunch& launch);

// For PendingLaunch::function.
CUfunction function_of(CUfunction handle);

// The first ones, or all.
Arguments arguments_of(const PendingLaunch& launch, std::size_t most = SIZE_MAX);

// Without its time.
TimedLaunch timed_launch(const PendingLaunch& launch, const CaptureRequest& request, std::size_t number);

// The mangled names of the variables in the modules that the program has loaded. It has a lock of its own, because a
// module can be reported while a launch is being recorded.
class LoadedVariables {
 public:
  void add_module(std::string_view cubin);
  std::vector<std::string> names() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> names_;
};

// Writes the capture. Throws a sentence for the user if the
// launch cannot be replayed. `pooled` are as pooled_blocks() gives them.
void record(const PendingLaunch& launch, const CaptureRequest& request, const LoadedVariables& variables,
            const std::vector<runtime::DeviceSpan>& pooled, const std::filesystem::path& folder);

}  // namespace autotune::tuner

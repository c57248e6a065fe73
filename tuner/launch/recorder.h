// Runs inside the user's program, as part of the capture library.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "runtime/launch_rule.h"
#include "tuner/launch/capture_request.h"

namespace autotune::tuner {

// A launch that the program has asked the driver for, in any of the driver's ways.
struct PendingLaunch {
  CUfunction function = nullptr;  // the CUDA runtime passes a CUkernel here
  LaunchShape shape;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  bool cooperative = false;
  bool clustered = false;
};

bool goes_into_graph(const PendingLaunch& launch);

// As TimedLaunch::kind.
std::uint64_t kind_of(const PendingLaunch& launch, const CaptureRequest& request);

// The mangled names of the variables in the modules that the program has loaded, to which recording can add one.
using LoadedVariables = std::function<std::vector<std::string>()>;

// Writes the capture. Throws a sentence for the user if the
// launch cannot be replayed.
void record(const PendingLaunch& launch, const CaptureRequest& request, const LoadedVariables& variables,
            const std::filesystem::path& folder);

}  // namespace autotune::tuner

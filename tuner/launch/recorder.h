// Runs inside the user's program, as part of the capture library.
#pragma once

#include <cuda.h>

#include <filesystem>

#include "runtime/launch_rule.h"
#include "tuner/launch/capture.h"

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

// Writes the capture. Throws a sentence for the user if the launch cannot be replayed.
void record(const PendingLaunch& launch, const CaptureRequest& request, const std::filesystem::path& folder);

}  // namespace autotune::tuner

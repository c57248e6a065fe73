// Other inputs that the finalists must get right, beside the launch that is timed.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rewriter/rewriter.h"
#include "tuner/launch/capture.h"
#include "tuner/measure/gpu_results.h"

namespace autotune::tuner {

inline constexpr const char* kTimedCheck = "the tuned launch";
inline constexpr const char* kRaggedCheck = "a smaller, ragged launch";
inline constexpr const char* kOddCountsCheck = "a launch with odd counts";
inline constexpr const char* kPerturbedCheck = "perturbed floats";

struct Check {
  Inputs inputs;
  rewriter::ModelLaunch launch;
  std::string name;
};

// Those that are made from the capture in `folder`: with other sizes, and with other floats.
std::vector<Check> derived_checks(const rewriter::Kernel& kernel, const Capture& capture,
                                  const std::filesystem::path& folder);

}  // namespace autotune::tuner

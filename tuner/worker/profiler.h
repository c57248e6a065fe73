#pragma once

#include <functional>
#include <vector>

#include "runtime/device.h"
#include "tuner/worker/metrics.h"

namespace autotune::tuner {

// Reads a kernel's hardware counters. Throws std::runtime_error where they are denied.
class Profiler {
 public:
  Profiler(const runtime::Toolkit& toolkit, const runtime::Device& device, const runtime::Context& context);

  // `launch` launches one kernel, which CUPTI repeats from the same memory for as many passes as the metrics need.
  std::vector<Counter> profile(const std::function<void()>& launch) const;

 private:
  Cupti cupti_;
  CUcontext context_;
  Metrics metrics_;
  std::vector<std::uint8_t> config_;
};

}  // namespace autotune::tuner

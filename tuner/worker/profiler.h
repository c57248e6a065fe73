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

  // For each pass that the metrics need, `restore` resets memory and `launch` launches the kernel. CUPTI could repeat
  // the kernel itself, but would keep a copy of all the context's memory for that.
  std::vector<Counter> profile(const std::function<void()>& restore, const std::function<void()>& launch) const;

 private:
  Cupti cupti_;
  CUcontext context_;
  Metrics metrics_;
  std::vector<std::uint8_t> config_;
};

}  // namespace autotune::tuner

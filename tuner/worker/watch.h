#pragma once

#include "runtime/device.h"
#include "runtime/module.h"
#include "tuner/measure/gpu_results.h"

namespace autotune::tuner {

// Finds out whether the GPU is shared or slowed down. It asks the GPU itself, so it also works in a container, where
// other processes cannot be listed.
class Watch {
 public:
  explicit Watch(const runtime::Device& device);

  // Takes some milliseconds. It leaves `empty_microseconds` alone.
  GpuState look() const;
  // Queues a kernel that does nothing.
  void launch_empty() const { launch(0); }

 private:
  void launch(std::uint64_t nanoseconds) const;

  runtime::Module module_;
  runtime::DeviceMemory results_;
  int peak_kilohertz_ = 0;
};

}  // namespace autotune::tuner

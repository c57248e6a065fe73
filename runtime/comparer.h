#pragma once

#include "runtime/device.h"
#include "runtime/difference.h"
#include "runtime/memory.h"
#include "runtime/module.h"

namespace autotune::runtime {

// Compares buffers on the GPU, after the work already queued on the default stream.
class Comparer {
 public:
  explicit Comparer(const Device& device);

  // The spans have one size. `float_bytes` is 2, 4 or 8 for IEEE floats of that width, and 0 for other data. Spans
  // that are not whole, aligned floats count as other data, with infinite errors if they differ.
  Difference compare(DeviceSpan actual, DeviceSpan expected, int float_bytes) const;

 private:
  struct Totals;
  Totals run(DeviceSpan actual, DeviceSpan expected, int float_bytes, double typical) const;

  Module module_;
  DeviceMemory totals_;
  LaunchShape shape_;
};

}  // namespace autotune::runtime

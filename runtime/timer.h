#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/device.h"
#include "runtime/interval.h"
#include "runtime/memory.h"

namespace autotune::runtime {

// Times work on the default stream. Before each run it overwrites a buffer, to leave the L2 cache cold.
class Timer {
 public:
  // Holds the stream at a gate until all the work is queued, so the host's launch delay is not counted.
  explicit Timer(const Device& device);

  // For a process with other threads. One of them could wait for the GPU while it holds a lock of the driver's, and
  // the gate would never open; so there is none, and only the overwriting hides the launch delay.
  static Timer without_gate(const Device& device, std::size_t most_bytes);

  // `enqueue` must not wait for the GPU, which is waiting for it. A kernel's first launch can do so, to load code or
  // reserve local memory, so launch each kernel once beforehand.
  double microseconds(const std::function<void()>& enqueue, bool flushes = true);

 private:
  using HostWord = std::unique_ptr<std::uint32_t, decltype(&cuMemFreeHost)>;

  Timer(std::size_t flush_bytes, HostWord gate);
  static HostWord make_gate();
  void queue(const std::function<void()>& enqueue, bool flushes);

  DeviceMemory flush_;
  Interval interval_;
  HostWord gate_;
  std::uint32_t ticket_ = 0;  // the stream passes the gate once the gate holds this
};

}  // namespace autotune::runtime

#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include "runtime/device.h"
#include "runtime/memory.h"

namespace autotune::runtime {

// Times work on the default stream with a cold L2. The stream is held at a gate until all the work is queued, so the
// host's launch delay is not counted.
class Timer {
 public:
  explicit Timer(const Device& device);

  // `enqueue` must not wait for the GPU, which is waiting for it. A kernel's first launch can do so, to load code or
  // reserve local memory, so launch each kernel once beforehand.
  double microseconds(const std::function<void()>& enqueue);

 private:
  using Event = std::unique_ptr<std::remove_pointer_t<CUevent>, decltype(&cuEventDestroy)>;
  using HostWord = std::unique_ptr<std::uint32_t, decltype(&cuMemFreeHost)>;

  static Event make_event();
  static HostWord make_gate();

  DeviceMemory flush_;
  Event start_ = make_event();
  Event stop_ = make_event();
  HostWord gate_ = make_gate();
  std::uint32_t ticket_ = 0;  // the stream passes the gate once the gate holds this
};

}  // namespace autotune::runtime

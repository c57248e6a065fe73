// GPU memory. Every operation here is ordered on the default stream.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace autotune::runtime {

struct DeviceSpan {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;

  DeviceSpan part(std::size_t offset, std::size_t length) const { return {address + offset, length}; }
};

class DeviceMemory {
 public:
  explicit DeviceMemory(std::size_t bytes);
  ~DeviceMemory();
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  DeviceSpan span() const { return span_; }

 private:
  DeviceSpan span_;
};

void upload(DeviceSpan to, const void* from);
void download(void* to, DeviceSpan from);
void fill(DeviceSpan span, std::uint8_t byte);

// Throws Error if the sizes differ.
void copy(DeviceSpan to, DeviceSpan from);

}  // namespace autotune::runtime

#include "runtime/memory.h"

#include <string>

#include "runtime/driver.h"

namespace autotune::runtime {

DeviceMemory::DeviceMemory(std::size_t bytes) : span_{0, bytes} {
  check(driver().cuMemAlloc(&span_.address, bytes), "allocating " + std::to_string(bytes) + " bytes on the GPU");
}

DeviceMemory::~DeviceMemory() { driver().cuMemFree(span_.address); }

void upload(DeviceSpan to, const void* from) {
  check(driver().cuMemcpyHtoD(to.address, from, to.bytes), "copying to the GPU");
}

void download(void* to, DeviceSpan from) {
  check(driver().cuMemcpyDtoH(to, from.address, from.bytes), "copying from the GPU");
}

void fill(DeviceSpan span, std::uint8_t byte) {
  check(driver().cuMemsetD8(span.address, byte, span.bytes), "filling GPU memory");
}

void copy(DeviceSpan to, DeviceSpan from) {
  if (to.bytes != from.bytes) {
    throw Error("cannot copy " + std::to_string(from.bytes) + " bytes over " + std::to_string(to.bytes));
  }
  check(driver().cuMemcpyDtoD(to.address, from.address, from.bytes), "copying on the GPU");
}

}  // namespace autotune::runtime

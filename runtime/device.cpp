#include "runtime/device.h"

#include <array>

#include "runtime/driver.h"

namespace autotune::runtime {

namespace {

Device describe(CUdevice handle) {
  Device device{handle};
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device.handle), "reading the GPU's name");
  device.name = name.data();

  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, which, device.handle), "reading the GPU's attributes");
    return value;
  };
  device.arch = "sm_" + std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  device.l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  device.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.most_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return device;
}

}  // namespace

Device Device::first() {
  CUdevice handle = 0;
  check(driver().cuInit(0), "starting the CUDA driver");
  check(driver().cuDeviceGet(&handle, 0), "opening the GPU");
  return describe(handle);
}

Device Device::current() {
  CUdevice handle = 0;
  check(driver().cuCtxGetDevice(&handle), "finding the current GPU");
  return describe(handle);
}

std::string Device::id() const {
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid(&uuid, handle), "reading the GPU's identity");
  std::string text;
  for (const unsigned char byte : uuid.bytes) text += std::to_string(byte) + ".";
  return text;
}

std::size_t Device::memory_bytes() const {
  std::size_t bytes = 0;
  check(driver().cuDeviceTotalMem(&bytes, handle), "reading the size of the GPU's memory");
  return bytes;
}

Context::Context(const Device& device) : device_(device.handle) {
  check(driver().cuDevicePrimaryCtxRetain(&handle_, device_), "creating a CUDA context");
  check(driver().cuCtxSetCurrent(handle_), "entering the CUDA context");
}

Context::~Context() { driver().cuDevicePrimaryCtxRelease(device_); }

void synchronize() { check(driver().cuCtxSynchronize(), "running a kernel"); }

}  // namespace autotune::runtime

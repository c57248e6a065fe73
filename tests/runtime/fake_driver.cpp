#include "tests/runtime/fake_driver.h"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace autotune::testing {
namespace {

thread_local unsigned context = 0;
thread_local double clock_microseconds = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

int current_gpu() { return context % 2 == 1 ? 0 : 1; }
void* host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
FakeKernel& kernel_of(CUfunction function) { return *reinterpret_cast<FakeKernel*>(function); }
double& time_of(CUevent event) { return *reinterpret_cast<double*>(event); }

template <class Value>
CUresult give(Value* result, const std::type_identity_t<Value>& value) {
  *result = value;
  return CUDA_SUCCESS;
}

// Not from CUDA_VISIBLE_DEVICES, which may be set for the machine's real GPUs.
int visible_gpus() {
  const char* count = std::getenv("FAKE_GPU_COUNT");
  return count != nullptr ? std::stoi(count) : 2;
}

CUresult break_capture() {
  fake_driver().capture_is_broken = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult wait() {
  ++fake_driver().waits;
  return fake_driver().captured_stream != nullptr ? break_capture() : CUDA_SUCCESS;
}

CUresult move_bytes(void* to, const void* from, std::size_t bytes) {
  const void* start = fake_driver().allocation_start;
  if (from < start && start < static_cast<const char*>(from) + bytes) return CUDA_ERROR_INVALID_VALUE;
  std::memmove(to, from, bytes);
  return CUDA_SUCCESS;
}

// runtime/comparer.cu, for bytes.
FakeKernel compare_kernel{[](const LaunchShape&, void** arguments) {
  const char* actual = *static_cast<const char**>(arguments[0]);
  const char* expected = *static_cast<const char**>(arguments[1]);
  std::uint64_t* totals = *static_cast<std::uint64_t**>(arguments[5]);
  for (std::size_t i = 0; i < *static_cast<std::size_t*>(arguments[2]); ++i)
    *totals += actual[i] != expected[i] ? 1 : 0;
  // No difference is small enough to be one of rounding.
  if (*totals > 0) totals[2] = totals[3] = std::bit_cast<std::uint64_t>(1.0);
}};

// tuner/worker/watch.cu, on a GPU that is idle and at its full 1,000 MHz.
FakeKernel watch_kernel{[](const LaunchShape&, void** arguments) {
  std::uint64_t* results = *static_cast<std::uint64_t**>(arguments[0]);
  results[0] = results[2] = *static_cast<std::uint64_t*>(arguments[1]);
  results[1] = 0;
}};

template <class Item>
Item* find_within(std::map<std::string, Item>& items, std::string_view name) {
  for (auto& [key, item] : items)
    if (name.find(key) != std::string_view::npos) return &item;
  return nullptr;
}

}  // namespace

FakeDriver& fake_driver() {
  static auto& driver = *new FakeDriver;
  return driver;
}

void reset_fake_driver() {
  std::destroy_at(&fake_driver());
  std::construct_at(&fake_driver());
}

void enter_fake_context(unsigned id) { context = id; }

CUresult launch_fake_kernel(FakeKernel& kernel, const LaunchShape& shape, CUstream stream, void** arguments) {
  if (shape.grid.volume() == 0) return CUDA_ERROR_INVALID_VALUE;
  if (kernel.fails_to_launch || std::cmp_greater(shape.block.volume(), kernel.most_threads) ||
      std::cmp_greater(shape.shared_bytes, kernel.most_dynamic_bytes.load()))
    return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  if (kernel.faults) return CUDA_ERROR_ILLEGAL_ADDRESS;
  ++kernel.launches;
  kernel.last_stream = stream;
  clock_microseconds += kernel.microseconds_a_block[current_gpu()] * static_cast<double>(shape.grid.volume());
  if (kernel.run) kernel.run(shape, arguments);
  return CUDA_SUCCESS;
}

}  // namespace autotune::testing

using namespace autotune::testing;

// NOLINTBEGIN(readability-non-const-parameter): the signatures are cuda.h's

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, fake_driver().version); }
CUresult cuGetErrorString(CUresult error, const char** words) {
  return give(words, error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the fake driver refuses");
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return ordinal < visible_gpus() ? give(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, size_t{16} << 30); }

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::snprintf(name, length, "Fake GPU %d", device);
  return CUDA_SUCCESS;
}

// Tests that run side by side have GPUs of their own.
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  std::snprintf(uuid->bytes, sizeof uuid->bytes, "%d/%d", getpid(), device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, 0);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return give(value, 1000000);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return give(value, 64 << 10);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 4);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, 100 << 10);
    default: return CUDA_ERROR_NOT_SUPPORTED;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return give(handle, reinterpret_cast<CUcontext>(std::intptr_t{1} + device));
}
CUresult cuCtxGetCurrent(CUcontext* handle) {
  return give(handle, reinterpret_cast<CUcontext>(std::uintptr_t{context}));
}
CUresult cuCtxSetCurrent(CUcontext handle) { return give(&context, reinterpret_cast<std::uintptr_t>(handle)); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) {
  return context == 0 ? CUDA_ERROR_INVALID_CONTEXT : give(id, context);
}
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, current_gpu()); }
CUresult cuCtxSynchronize() { return wait(); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (bytes > fake_driver().largest_allocation) return CUDA_ERROR_OUT_OF_MEMORY;
  ++fake_driver().live_allocations;
  fake_driver().bytes_allocated += bytes;
  return give(address, reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256)));
}
CUresult cuMemFree(CUdeviceptr address) {
  --fake_driver().live_allocations;
  std::free(host(address));
  return wait();
}
CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) { return give(address, std::malloc(bytes)); }
CUresult cuMemFreeHost(void* address) {
  std::free(address);
  return CUDA_SUCCESS;
}
CUresult cuStreamWaitValue32(CUstream, CUdeviceptr, cuuint32_t, unsigned) { return CUDA_SUCCESS; }
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) { return move_bytes(host(to), host(from), bytes); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) { return cuMemcpy(to, from, bytes); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return give(stream, CU_STREAM_PER_THREAD); }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) { return move_bytes(host(to), from, bytes); }
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) { return move_bytes(to, host(from), bytes); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return move_bytes(host(to), host(from), bytes);
}
CUresult cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t bytes) {
  std::memset(host(to), byte, bytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return give(module, static_cast<CUmodule>(const_cast<void*>(image)));
}
CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  FakeDriver& driver = fake_driver();
  FakeKernel* kernel = name == std::string_view("compare") ? &compare_kernel
                       : name == std::string_view("watch") ? &watch_kernel
                       : accuracy_kernel(name)             ? accuracy_kernel(name)
                       : driver.find_kernel ? driver.find_kernel(reinterpret_cast<const char*>(module), name)
                                            : find_within(driver.kernels, name);
  return kernel != nullptr ? give(function, reinterpret_cast<CUfunction>(kernel)) : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule, const char* name) {
  std::string* variable = find_within(fake_driver().variables, name);
  if (variable == nullptr) return CUDA_ERROR_NOT_FOUND;
  *bytes = variable->size();
  return give(address, reinterpret_cast<CUdeviceptr>(variable->data()));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  switch (which) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return give(value, kernel_of(function).registers);
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return give(value, kernel_of(function).most_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return give(value, kernel_of(function).static_shared_bytes);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return give(value, kernel_of(function).most_dynamic_bytes);
    default: return give(value, 0);
  }
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) kernel_of(function).most_dynamic_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void**) {
  return launch_fake_kernel(kernel_of(function), {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                            stream, arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream, arguments,
                        extra);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return give(mode, std::exchange(capture_mode, *mode));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const bool is_captured = stream != nullptr && stream == fake_driver().captured_stream;
  return give(status, is_captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  if (fake_driver().events_fail) return CUDA_ERROR_OUT_OF_MEMORY;
  ++fake_driver().live_events;
  return give(event, reinterpret_cast<CUevent>(new double));
}

CUresult cuEventDestroy(CUevent event) {
  --fake_driver().live_events;
  delete &time_of(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (stream != nullptr && stream == fake_driver().captured_stream) return break_capture();
  ++fake_driver().events_recorded;
  return give(&time_of(event), clock_microseconds);
}

CUresult cuEventQuery(CUevent) {
  if (fake_driver().captured_stream != nullptr && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    return break_capture();
  return fake_driver().is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent) { return wait(); }

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  return give(milliseconds, static_cast<float>((time_of(stop) - time_of(start)) / 1000));
}

// NOLINTEND(readability-non-const-parameter)

#include "tuner/launch/injected/copies.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "runtime/driver.h"
#include "tuner/launch/injected/recorder.h"
#include "tuner/launch/numbers.h"

namespace autotune::tuner {
namespace {

using runtime::driver;

// Rows in the host's memory, or none.
struct Arrival {
  const char* start = nullptr;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
  std::optional<CUstream> stream;  // on which it is queued
};

bool is_on_gpu(CUdeviceptr address) {
  unsigned type = 0;
  return driver().cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
         type != CU_MEMORYTYPE_HOST;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): the driver passes a host's address as a number
const char* on_host(CUdeviceptr address) {
  return is_on_gpu(address) ? nullptr : reinterpret_cast<const char*>(address);
}

Arrival arrival_of(const CUDA_MEMCPY2D& copy) {
  const bool is_from_gpu = copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED ? is_on_gpu(copy.srcDevice)
                                                                       : copy.srcMemoryType != CU_MEMORYTYPE_HOST;
  const char* start = copy.dstMemoryType == CU_MEMORYTYPE_HOST      ? static_cast<const char*>(copy.dstHost)
                      : copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED ? on_host(copy.dstDevice)
                                                                    : nullptr;
  if (!is_from_gpu || start == nullptr) return {};
  return {start + copy.dstY * copy.dstPitch + copy.dstXInBytes, copy.WidthInBytes, copy.Height, copy.dstPitch};
}

template <class Call>
Arrival arrival_in(const void* parameters) {
  const auto& call = *static_cast<const Call*>(parameters);
  Arrival arrival;
  if constexpr (requires { call.pCopy; }) {
    arrival = arrival_of(*call.pCopy);
  } else if constexpr (requires { call.dstHost; }) {
    arrival = {static_cast<const char*>(call.dstHost), call.ByteCount};
  } else if (is_on_gpu(call.src)) {
    arrival = {on_host(call.dst), call.ByteCount};
  }
  if constexpr (requires { call.hStream; }) arrival.stream = call.hStream;
  return arrival;
}

struct Hook {
  CUpti_CallbackId id;
  Arrival (*read)(const void*);
  bool per_thread_stream;
};

#define AUTOTUNE_HOOKS(name, per_thread)                                        \
  {CUPTI_DRIVER_TRACE_CBID_##name, arrival_in<name##_params>, false}, {         \
    CUPTI_DRIVER_TRACE_CBID_##name##per_thread, arrival_in<name##_params>, true \
  }

constexpr Hook kHooks[] = {AUTOTUNE_HOOKS(cuMemcpyDtoH_v2, _ptds),
                           AUTOTUNE_HOOKS(cuMemcpyDtoHAsync_v2, _ptsz),
                           AUTOTUNE_HOOKS(cuMemcpy, _ptds),
                           AUTOTUNE_HOOKS(cuMemcpyAsync, _ptsz),
                           AUTOTUNE_HOOKS(cuMemcpy2D_v2, _ptds),
                           AUTOTUNE_HOOKS(cuMemcpy2DAsync_v2, _ptsz),
                           AUTOTUNE_HOOKS(cuMemcpy2DUnaligned_v2, _ptds)};

}  // namespace

std::vector<CUpti_CallbackId> copy_calls() {
  std::vector<CUpti_CallbackId> ids;
  for (const Hook& hook : kHooks) ids.push_back(hook.id);
  return ids;
}

Copies copied_by(CUpti_CallbackId id, const void* parameters) {
  const Hook& hook = *std::ranges::find(kHooks, id, &Hook::id);
  const Arrival arrival = hook.read(parameters);
  if (arrival.start == nullptr) return {};
  if (arrival.stream) {
    CUstream stream = hook.per_thread_stream && *arrival.stream == nullptr ? CU_STREAM_PER_THREAD : *arrival.stream;
    if (goes_into_graph({.stream = stream}) || driver().cuStreamSynchronize(stream) != CUDA_SUCCESS) return {};
  }
  Copies copies{arrival.row_bytes * arrival.rows};
  for (std::size_t row = 0; row < arrival.rows; ++row) {
    const std::string_view bytes(arrival.start + row * arrival.pitch, arrival.row_bytes);
    copies.digest = random_bits(copies.digest, std::hash<std::string_view>()(bytes));
  }
  return copies;
}

}  // namespace autotune::tuner

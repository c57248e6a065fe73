// The CUDA runtime's host functions. Everything is synchronous, and a call that CUDA would reject fails the run
// instead of returning an error, so that no program can overlook it.
#pragma once

#include <stddef.h>
#include <stdlib.h>

enum cudaError_t { cudaSuccess };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize, cudaFuncAttributePreferredSharedMemoryCarveout };

enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal };

// A launch in a stream that is being captured runs at once all the same.
struct CUstream_st {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
};
using cudaStream_t = CUstream_st*;

struct cudaFuncAttributes {
  int maxThreadsPerBlock;
  int maxDynamicSharedSizeBytes;
  int preferredShmemCarveout;
  size_t sharedSizeBytes;
};

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t /*error*/) { return "no error"; }

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  stream->capture = cudaStreamCaptureStatusActive;
  return cudaSuccess;
}

inline cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = stream != nullptr ? stream->capture : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

namespace autotune::testing {
// A program may set the first two, and read how often it has asked for a device or for a kernel's attributes.
inline int device_count = 1;
inline int current_device = 0;
inline int queries = 0;
}  // namespace autotune::testing

inline cudaError_t cudaGetDeviceCount(int* count) {
  ++autotune::testing::queries;
  *count = autotune::testing::device_count;
  return cudaSuccess;
}

inline cudaError_t cudaGetDevice(int* device) {
  ++autotune::testing::queries;
  *device = autotune::testing::current_device;
  return cudaSuccess;
}

// 256-byte aligned as on a GPU, but not rounded up, so that AddressSanitizer sees an overrun by one byte.
cudaError_t cudaMalloc(void** pointer, size_t bytes);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemset(void* target, int value, size_t bytes);

#define CUDART_VERSION 13000
inline constexpr unsigned long long cudaEnableDefault = 0;
// It has only cuPointerGetAttributes.
cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** entry, unsigned version,
                                             unsigned long long flags);

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);

template <class T>
cudaError_t cudaMalloc(T** pointer, size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  *pointer = static_cast<T*>(memory);
  return status;
}

template <class T>
cudaError_t cudaMemcpyToSymbol(T& symbol, const void* source, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpy(reinterpret_cast<char*>(&symbol) + offset, source, bytes, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* target, const T& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpy(target, reinterpret_cast<const char*>(&symbol) + offset, bytes, kind);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

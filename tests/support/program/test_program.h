// Buffers for the small CUDA programs that tests run. Valid both on the CPU executor and with the real toolkit.
//
// Their contents depend only on the order in which they are made. At exit the program prints a hash of each, inputs
// included, so two programs print the same only if they left the same bytes behind.
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

namespace test_program {

struct Allocation {
  void* device;
  size_t bytes;
};

constexpr int kMostBuffers = 1024;

struct State {
  Allocation allocations[kMostBuffers];
  int allocation_count;
  unsigned long long random;
};

// C++14 has no inline variables.
inline State& state() {
  static State one{{}, 0, 0x9e3779b97f4a7c15};
  return one;
}

// Evenly in [0, 1).
inline double random_fraction() {
  unsigned long long& random_state = state().random;
  random_state ^= random_state << 13;
  random_state ^= random_state >> 7;
  random_state ^= random_state << 17;
  return static_cast<double>(random_state >> 11) * 0x1p-53;
}

template <class T>
bool is_integer() {
  return static_cast<double>(static_cast<T>(0.5)) != 0.5;
}

inline void print_hashes() {
  for (int i = 0; i < state().allocation_count; ++i) {
    const size_t bytes = state().allocations[i].bytes;
    auto* host = static_cast<unsigned char*>(malloc(bytes));
    if (cudaMemcpy(host, state().allocations[i].device, bytes, cudaMemcpyDeviceToHost) != cudaSuccess) abort();
    unsigned long long hash = 0xcbf29ce484222325;  // FNV-1a
    for (size_t at = 0; at < bytes; ++at) hash = (hash ^ host[at]) * 0x100000001b3;
    printf("buffer %d: %zu bytes, hash %016llx\n", i, bytes, hash);
    free(host);
  }
}

// Takes `host` over.
inline void* upload(void* host, size_t bytes) {
  void* device = nullptr;
  if (state().allocation_count == kMostBuffers || cudaMalloc(&device, bytes) != cudaSuccess) abort();
  cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice);
  free(host);
  // After the first cudaMalloc, so that it runs before the CUDA runtime shuts down.
  if (state().allocation_count == 0) atexit(print_hashes);
  state().allocations[state().allocation_count++] = {device, bytes};
  return device;
}

}  // namespace test_program

// `count` numbers from [low, high) that start `offset` elements past a 256-byte boundary and end where the allocation
// does. For vectors or structs, cast a buffer of their members' type.
template <class T>
T* buffer_in(size_t count, double low, double high, size_t offset = 0) {
  auto* host = static_cast<T*>(malloc((offset + count) * sizeof(T)));
  for (size_t i = 0; i < offset + count; ++i) {
    const double value = low + (high - low) * test_program::random_fraction();
    host[i] = static_cast<T>(test_program::is_integer<T>() ? floor(value) : value);
  }
  return static_cast<T*>(test_program::upload(host, (offset + count) * sizeof(T))) + offset;
}

// Integers from [0, 100), which leaves room for sums and products, or other numbers from [-1, 1).
template <class T>
T* buffer(size_t count, size_t offset = 0) {
  return test_program::is_integer<T>() ? buffer_in<T>(count, 0, 100, offset) : buffer_in<T>(count, -1, 1, offset);
}

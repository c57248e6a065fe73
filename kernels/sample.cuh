// The host code that the samples share: seeded data, a spot check against the CPU, and a timer.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace sample {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

inline int blocks_for(int count, int threads) { return (count + threads - 1) / threads; }

// Evenly in [0, 1), and the same sequence in every run.
inline double random_fraction() {
  static uint64_t state = 0x9e3779b97f4a7c15;
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return static_cast<double>(state >> 11) * 0x1p-53;
}

// An array in GPU memory.
template <class T>
class Buffer {
 public:
  // Every bit is set, so an element that the kernel skips reads as NaN or -1.
  explicit Buffer(size_t count) : count_(count) {
    check(cudaMalloc(&device_, count * sizeof(T)));
    check(cudaMemset(device_, 0xff, count * sizeof(T)));
  }
  ~Buffer() { cudaFree(device_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  T* device() const { return device_; }
  size_t size() const { return count_; }

  // Copies one element from the GPU.
  T operator[](size_t index) const {
    T value;
    check(cudaMemcpy(&value, device_ + index, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }

 private:
  T* device_ = nullptr;
  size_t count_;
};

// Random values from [low, high) in GPU memory. They repeat with a long, prime period, which makes a large input
// quick to fill and lines up with no row or tile.
template <class T>
class Input {
 public:
  explicit Input(size_t count, double low = -1, double high = 1) : buffer_(count), period_(std::min(count, kPeriod)) {
    for (T& value : period_) value = static_cast<T>(low + (high - low) * random_fraction());
    for (size_t done = 0; done < count; done += kPeriod) {
      const size_t bytes = std::min(kPeriod, count - done) * sizeof(T);
      check(cudaMemcpy(device() + done, period_.data(), bytes, cudaMemcpyHostToDevice));
    }
  }

  T* device() const { return buffer_.device(); }
  double operator[](size_t index) const { return static_cast<double>(period_[index % kPeriod]); }

 private:
  static constexpr size_t kPeriod = 1000003;

  Buffer<T> buffer_;
  std::vector<T> period_;
};

// Compares the first element, the last and some random ones with `expected(index)`.
template <class T, class Expected>
bool matches(const Buffer<T>& result, double tolerance, Expected expected) {
  const size_t last = result.size() - 1;
  for (int probe = 0; probe < 1000; ++probe) {
    const size_t index = probe < 2 ? probe * last : static_cast<size_t>(random_fraction() * last);
    const double got = static_cast<double>(result[index]);
    const double want = expected(index);
    if (std::fabs(got - want) <= tolerance) continue;
    std::fprintf(stderr, "element %zu is %g, expected %g\n", index, got, want);
    return false;
  }
  return true;
}

// The median of several launches. Before each, a write larger than the L2 cache evicts the kernel's data, and keeps
// the GPU busy while the host queues the launch.
template <class Launch>
double microseconds(Launch launch) {
  const Buffer<char> evictor(size_t{256} << 20);
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<float> milliseconds(11);
  for (float& elapsed : milliseconds) {
    check(cudaMemsetAsync(evictor.device(), 0, evictor.size()));
    check(cudaEventRecord(start));
    launch();
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&elapsed, start, stop));
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  std::sort(milliseconds.begin(), milliseconds.end());
  return 1000.0 * milliseconds[milliseconds.size() / 2];
}

// Launches, checks `result` to an absolute tolerance, and prints the time. Returns the program's exit status.
template <class Launch, class T, class Expected>
int run(Launch launch, const Buffer<T>& result, Expected expected, double tolerance) {
  launch();
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  if (!matches(result, tolerance, expected)) return EXIT_FAILURE;
  std::printf("correct, %.1f us\n", microseconds(launch));
  return EXIT_SUCCESS;
}

}  // namespace sample

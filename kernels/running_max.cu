// The running maximum within short runs. Each run has a small block of its own, which mostly waits at barriers.
//
//   cuda-autotune running_max.cu --entry RunningMax
#include "sample.cuh"

constexpr int kRun = 16;

__global__ void RunningMax(float* out, const float* in) {
  __shared__ float best[kRun];
  const int t = threadIdx.x;
  best[t] = in[blockIdx.x * kRun + t];
  __syncthreads();
  for (int distance = 1; distance < kRun; distance *= 2) {
    const float other = best[t >= distance ? t - distance : t];
    __syncthreads();
    best[t] = fmaxf(best[t], other);
    __syncthreads();
  }
  out[blockIdx.x * kRun + t] = best[t];
}

int main() {
  const int runs = 1 << 20;
  const sample::Input<float> in(runs * kRun);
  const sample::Buffer<float> out(runs * kRun);

  const auto launch = [&] { RunningMax<<<runs, kRun>>>(out.device(), in.device()); };
  const auto expected = [&](size_t last) {
    double best = in[last];
    for (size_t i = last - last % kRun; i < last; ++i) best = std::max(best, in[i]);
    return best;
  };
  return sample::run(launch, out, expected, 0);
}

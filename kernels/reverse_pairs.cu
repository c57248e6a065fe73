// Reverses each run of complex numbers through shared memory. Its two parts are loaded and stored one by one.
//
//   cuda-autotune reverse_pairs.cu --entry ReversePairs
#include "sample.cuh"

constexpr int kRun = 128;

__global__ void ReversePairs(float* out, const float* in) {
  __shared__ float re[kRun], im[kRun];
  const int t = threadIdx.x, at = 2 * (blockIdx.x * kRun + t);
  re[t] = in[at];
  im[t] = in[at + 1];
  __syncthreads();
  out[at] = re[kRun - 1 - t];
  out[at + 1] = im[kRun - 1 - t];
}

int main() {
  const int runs = 1 << 16;
  const sample::Input<float> in(2 * runs * kRun);
  const sample::Buffer<float> out(2 * runs * kRun);

  const auto launch = [&] { ReversePairs<<<runs, kRun>>>(out.device(), in.device()); };
  const auto expected = [&](size_t at) {
    const size_t pair = at / 2, first = pair - pair % kRun;
    return in[2 * (first + kRun - 1 - pair % kRun) + at % 2];
  };
  return sample::run(launch, out, expected, 0);
}

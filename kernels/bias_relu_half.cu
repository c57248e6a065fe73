// An activation, as a template used on half precision. Each thread moves only 2 bytes at a time.
//
//   cuda-autotune bias_relu_half.cu --entry BiasRelu
#include <cuda_fp16.h>

#include "sample.cuh"

template <typename T>
__global__ void BiasRelu(T* out, const T* in, float bias, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float biased = float(in[i]) + bias;
  out[i] = T(fmaxf(biased, 0.0f));
}

int main() {
  const int count = 1 << 26, threads = 256, blocks = sample::blocks_for(count, threads);
  const float bias = 0.125f;
  const sample::Input<__half> in(count);
  const sample::Buffer<__half> out(count);

  const auto launch = [&] { BiasRelu<<<blocks, threads>>>(out.device(), in.device(), bias, count); };
  const auto expected = [&](size_t i) { return std::max(in[i] + bias, 0.0); };
  return sample::run(launch, out, expected, 1e-3);
}

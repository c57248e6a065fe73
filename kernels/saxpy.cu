// A scaled sum of two vectors. Each thread moves only 4 bytes at a time, too few to keep the memory busy.
//
//   cuda-autotune saxpy.cu --entry Saxpy
#include "sample.cuh"

__global__ void Saxpy(float* out, const float* x, const float* y, float alpha, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = alpha * x[i] + y[i];
}

int main() {
  const int count = 1 << 25, threads = 256, blocks = sample::blocks_for(count, threads);
  const float alpha = 0.75f;
  const sample::Input<float> x(count), y(count);
  const sample::Buffer<float> out(count);

  const auto launch = [&] { Saxpy<<<blocks, threads>>>(out.device(), x.device(), y.device(), alpha, count); };
  const auto expected = [&](size_t i) { return alpha * x[i] + y[i]; };
  return sample::run(launch, out, expected, 1e-6);
}

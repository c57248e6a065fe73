// Sums by block, in dynamic shared memory. The stride doubles in each round, and so do the bank conflicts.
//
//   cuda-autotune block_sums.cu --entry BlockSums
#include "sample.cuh"

constexpr int kThreads = 256;

__global__ void BlockSums(float* sums, const float* values) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
    const unsigned left = 2 * stride * threadIdx.x;
    if (left + stride < blockDim.x) partial[left] += partial[left + stride];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

int main() {
  const int blocks = 1 << 17;
  const sample::Input<float> values(size_t{blocks} * kThreads);
  const sample::Buffer<float> sums(blocks);

  const auto launch = [&] {
    BlockSums<<<blocks, kThreads, kThreads * sizeof(float)>>>(sums.device(), values.device());
  };
  const auto expected = [&](size_t block) {
    double sum = 0;
    for (int i = 0; i < kThreads; ++i) sum += values[block * kThreads + i];
    return sum;
  };
  return sample::run(launch, sums, expected, 1e-4);
}

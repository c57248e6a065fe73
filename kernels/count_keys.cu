// Counts how often each of a few keys occurs. Every thread makes an atomic on one small table in global memory.
//
//   cuda-autotune count_keys.cu --entry CountKeys
#include "sample.cuh"

__global__ void CountKeys(unsigned* counts, const int* keys, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) atomicAdd(&counts[keys[i]], 1);
}

int main() {
  const int size = 1 << 24, kinds = 200, threads = 256, blocks = sample::blocks_for(size, threads);
  const sample::Input<int> keys(size, 0, kinds);
  const sample::Buffer<unsigned> counts(kinds);
  std::vector<double> expected(kinds);
  for (int i = 0; i < size; ++i) ++expected[static_cast<size_t>(keys[i])];

  const auto launch = [&] {
    sample::check(cudaMemsetAsync(counts.device(), 0, kinds * sizeof(unsigned)));
    CountKeys<<<blocks, threads>>>(counts.device(), keys.device(), size);
  };
  return sample::run(launch, counts, [&](size_t key) { return expected[key]; }, 0);
}

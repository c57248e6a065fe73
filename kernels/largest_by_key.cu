// The largest value for each key, by a loop of compare-and-swap where the GPU has an instruction.
//
//   cuda-autotune largest_by_key.cu --entry LargestByKey
#include "sample.cuh"

__global__ void LargestByKey(int* largest, const int* keys, const int* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  int* const slot = largest + keys[i];
  const int value = values[i];
  int old = *slot, seen;
  do {
    seen = old;
    old = atomicCAS(slot, seen, max(seen, value));
  } while (seen != old);
}

int main() {
  const int count = 1 << 22, slots = 4096;
  const sample::Input<int> keys(count, 0, slots), values(count, 0, 1e9);
  const sample::Buffer<int> largest(slots);
  std::vector<double> wanted(slots, -1);
  for (int i = 0; i < count; ++i) wanted[size_t(keys[i])] = std::max(wanted[size_t(keys[i])], values[i]);

  const auto launch = [&] {
    LargestByKey<<<sample::blocks_for(count, 256), 256>>>(largest.device(), keys.device(), values.device(), count);
  };
  return sample::run(launch, largest, [&](size_t key) { return wanted[key]; }, 0);
}

// Each block counts one short row with CUB, so its threads do little but wait for each other.
//
//   cuda-autotune count_positive.cu --entry CountPositive
#include <cub/block/block_reduce.cuh>

#include "sample.cuh"

constexpr int kRow = 256;

__global__ void CountPositive(float* shares, const float* rows) {
  using Reduce = cub::BlockReduce<int, kRow>;
  __shared__ Reduce::TempStorage storage;
  const int count = Reduce(storage).Sum(rows[blockIdx.x * kRow + threadIdx.x] > 0);
  if (threadIdx.x == 0) shares[blockIdx.x] = static_cast<float>(count) / kRow;
}

int main() {
  const int count = 100000;
  const sample::Input<float> rows(count * kRow);
  const sample::Buffer<float> shares(count);

  const auto launch = [&] { CountPositive<<<count, kRow>>>(shares.device(), rows.device()); };
  const auto expected = [&](size_t row) {
    double positive = 0;
    for (int k = 0; k < kRow; ++k) positive += rows[row * kRow + k] > 0;
    return positive / kRow;
  };
  return sample::run(launch, shares, expected, 1e-6);
}

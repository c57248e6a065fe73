// A few long rows, each summed by one thread straight into memory, with a barrier that orders nothing.
//
//   cuda-autotune weighted_rows.cu --entry WeightedRows
#include "sample.cuh"

constexpr int kChunk = 256;

__global__ void WeightedRows(float* sums, const float* rows, const float* weights, int chunks) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  sums[row] = 0;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    for (int k = 0; k < kChunk; ++k)
      sums[row] += sqrtf(fabsf(rows[(row * chunks + chunk) * kChunk + k] * weights[chunk * kChunk + k]));
    __syncthreads();
  }
}

int main() {
  const int count = 416, chunks = 25, length = chunks * kChunk;
  const sample::Input<float> rows(count * length), weights(length + 1);
  const sample::Buffer<float> sums(count);

  const auto launch = [&] { WeightedRows<<<count / 32, 32>>>(sums.device(), rows.device(), weights.device(), chunks); };
  const auto expected = [&](size_t row) {
    double sum = 0;
    for (int k = 0; k < length; ++k) sum += std::sqrt(std::abs(rows[row * length + k] * weights[k]));
    return sum;
  };
  return sample::run(launch, sums, expected, 0.05);
}

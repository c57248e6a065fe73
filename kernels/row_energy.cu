// The sum of squares of each of a few long rows, with one warp for each. Most of the GPU stays idle.
//
//   cuda-autotune row_energy.cu --entry RowEnergy --reorder
#include "sample.cuh"

__global__ void RowEnergy(float* energies, const float* signals, int rows, int length) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int i = lane; i < length; i += 32) sum += signals[row * length + i] * signals[row * length + i];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (lane == 0) energies[row] = sum;
}

int main() {
  const int rows = 512, length = 1 << 15, threads = 128, blocks = sample::blocks_for(32 * rows, threads);
  const sample::Input<float> signals(rows * length);
  const sample::Buffer<float> energies(rows);

  const auto launch = [&] { RowEnergy<<<blocks, threads>>>(energies.device(), signals.device(), rows, length); };
  const auto expected = [&](size_t row) {
    double sum = 0;
    for (int i = 0; i < length; ++i) sum += signals[row * length + i] * signals[row * length + i];
    return sum;
  };
  return sample::run(launch, energies, expected, 0.1);
}

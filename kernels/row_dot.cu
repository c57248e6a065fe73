// The dot product of each row of a matrix with one vector. A thread walks its own row 4 bytes at a time, so each load
// uses an eighth of the sector that it fetches.
//
//   cuda-autotune row_dot.cu --entry RowDot
#include "sample.cuh"

__global__ void RowDot(float* out, const float* matrix, const float* weights, int rows, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += matrix[row * cols + col] * weights[col];
  out[row] = sum;
}

int main() {
  const int rows = 1 << 16, cols = 512, threads = 128, blocks = sample::blocks_for(rows, threads);
  const sample::Input<float> matrix(rows * cols), weights(cols);
  const sample::Buffer<float> out(rows);

  const auto launch = [&] { RowDot<<<blocks, threads>>>(out.device(), matrix.device(), weights.device(), rows, cols); };
  const auto expected = [&](size_t row) {
    double sum = 0;
    for (int col = 0; col < cols; ++col) sum += matrix[row * cols + col] * weights[col];
    return sum;
  };
  return sample::run(launch, out, expected, 1e-3);
}

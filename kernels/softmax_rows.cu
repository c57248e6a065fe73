// A softmax with one thread for each row. Its three passes walk the row alone, and only a sum in another order lets
// more threads share them.
//
//   cuda-autotune softmax_rows.cu --entry SoftmaxRows --reorder
#include "sample.cuh"

__global__ void SoftmaxRows(float* shares, const float* scores, int rows, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const float* own = scores + row * cols;
  float top = own[0];
  for (int col = 1; col < cols; ++col) top = fmaxf(top, own[col]);
  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += expf(own[col] - top);
  for (int col = 0; col < cols; ++col) shares[row * cols + col] = expf(own[col] - top) / sum;
}

int main() {
  const int rows = 4096, cols = 2048, threads = 64, blocks = sample::blocks_for(rows, threads);
  const sample::Input<float> scores(rows * cols);
  const sample::Buffer<float> shares(rows * cols);

  const auto launch = [&] { SoftmaxRows<<<blocks, threads>>>(shares.device(), scores.device(), rows, cols); };
  const auto expected = [&](size_t index) {
    double sum = 0;
    for (int col = 0; col < cols; ++col) sum += std::exp(scores[index / cols * cols + col]);
    return std::exp(scores[index]) / sum;
  };
  return sample::run(launch, shares, expected, 1e-7);
}

// Counts the values of each row that pass the row's threshold. There are few rows, and one thread walks each.
//
//   cuda-autotune count_above.cu --entry CountAbove
#include "sample.cuh"

__global__ void CountAbove(int* counts, const float* values, const float* thresholds, int rows, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int count = 0;
  for (int col = 0; col < cols; ++col)
    if (values[row * cols + col] > thresholds[row]) ++count;
  counts[row] = count;
}

int main() {
  const int rows = 4096, cols = 8192;
  const sample::Input<float> values(rows * cols), thresholds(rows);
  const sample::Buffer<int> counts(rows);

  const auto launch = [&] {
    CountAbove<<<sample::blocks_for(rows, 128), 128>>>(counts.device(), values.device(), thresholds.device(), rows,
                                                       cols);
  };
  const auto expected = [&](size_t row) {
    int count = 0;
    for (int col = 0; col < cols; ++col) count += values[row * cols + col] > thresholds[row];
    return count;
  };
  return sample::run(launch, counts, expected, 0);
}

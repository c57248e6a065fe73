// Exchanges the two inner axes of a tensor. The flat index is taken apart by divisions, and a warp reads down a column.
//
//   cuda-autotune swap_axes.cu --entry SwapAxes
#include "sample.cuh"

__global__ void SwapAxes(float* out, const float* in, int count, int rows, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const int row = i % rows, col = i / rows % cols, plane = i / rows / cols;
  out[i] = in[(plane * rows + row) * cols + col];
}

int main() {
  const int rows = 768, cols = 1024, count = 24 * rows * cols, threads = 256;
  const sample::Input<float> in(count);
  const sample::Buffer<float> out(count);

  const int blocks = sample::blocks_for(count, threads);
  const auto launch = [&] { SwapAxes<<<blocks, threads>>>(out.device(), in.device(), count, rows, cols); };
  const auto expected = [&](size_t i) { return in[(i / rows / cols * rows + i % rows) * cols + i / rows % cols]; };
  return sample::run(launch, out, expected, 0);
}

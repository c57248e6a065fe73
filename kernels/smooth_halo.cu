// A five-point average through a shared tile. Each side of the halo waits for its own load.
//
//   cuda-autotune smooth_halo.cu --entry SmoothHalo
#include "sample.cuh"

constexpr int kTile = 16;

__global__ void SmoothHalo(float* out, const float* in, int side) {
  __shared__ float tile[kTile + 2][kTile + 2];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int col = blockIdx.x * kTile + tx, row = blockIdx.y * kTile + ty;
  tile[ty + 1][tx + 1] = in[row * side + col];
  if (tx == 0) tile[ty + 1][0] = col > 0 ? in[row * side + col - 1] : 0;
  if (tx == kTile - 1) tile[ty + 1][kTile + 1] = col + 1 < side ? in[row * side + col + 1] : 0;
  if (ty == 0) tile[0][tx + 1] = row > 0 ? in[(row - 1) * side + col] : 0;
  if (ty == kTile - 1) tile[kTile + 1][tx + 1] = row + 1 < side ? in[(row + 1) * side + col] : 0;
  __syncthreads();
  out[row * side + col] =
      (tile[ty + 1][tx + 1] + tile[ty + 1][tx] + tile[ty + 1][tx + 2] + tile[ty][tx + 1] + tile[ty + 2][tx + 1]) / 5;
}

int main() {
  const int side = 4096;
  const sample::Input<float> in(side * side);
  const sample::Buffer<float> out(side * side);

  const dim3 grid(side / kTile, side / kTile), block(kTile, kTile);
  const auto launch = [&] { SmoothHalo<<<grid, block>>>(out.device(), in.device(), side); };
  const auto expected = [&](size_t at) {
    const int row = at / side, col = at % side;
    const auto value = [&](int r, int c) { return r < 0 || r >= side || c < 0 || c >= side ? 0 : in[r * side + c]; };
    return (value(row, col) + value(row, col - 1) + value(row, col + 1) + value(row - 1, col) + value(row + 1, col)) /
           5;
  };
  return sample::run(launch, out, expected, 1e-5);
}

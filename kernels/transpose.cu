// A transpose through a shared tile. A column of the tile lies in one bank, so reading it takes 32 turns.
//
//   cuda-autotune transpose.cu --entry Transpose
#include "sample.cuh"

constexpr int kTile = 32;

__global__ void Transpose(float* out, const float* in, int width, int height) {
  __shared__ float tile[kTile][kTile];
  const int in_col = blockIdx.x * kTile + threadIdx.x;
  const int in_row = blockIdx.y * kTile + threadIdx.y;
  if (in_col < width && in_row < height) tile[threadIdx.y][threadIdx.x] = in[in_row * width + in_col];
  __syncthreads();
  const int out_col = blockIdx.y * kTile + threadIdx.x;
  const int out_row = blockIdx.x * kTile + threadIdx.y;
  if (out_col < height && out_row < width) out[out_row * height + out_col] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  const int width = 8192, height = 4096;
  const sample::Input<float> in(width * height);
  const sample::Buffer<float> out(width * height);
  const dim3 grid(sample::blocks_for(width, kTile), sample::blocks_for(height, kTile)), block(kTile, kTile);

  const auto launch = [&] { Transpose<<<grid, block>>>(out.device(), in.device(), width, height); };
  const auto expected = [&](size_t i) { return in[i % height * width + i / height]; };
  return sample::run(launch, out, expected, 0);
}

// Three faults at once: a column is read from global memory, shared memory has a 4-way bank conflict, and odd and even
// lanes take different branches. Only one of them is worth fixing first.
//
//   cuda-autotune three_faults.cu --entry Sharpen
#include "sample.cuh"

constexpr int kWidth = 32, kHeight = 8;

__global__ void Sharpen(float* out, const float* in, int side) {
  __shared__ float cells[kHeight][kWidth][4];
  const int row = blockIdx.x * kWidth + threadIdx.x;
  const int col = blockIdx.y * kHeight + threadIdx.y;
  const float value = in[row * side + col];
  cells[threadIdx.y][threadIdx.x][0] = value;
  __syncthreads();
  const float partner = cells[threadIdx.y][threadIdx.x ^ 1][0];
  float result;
  if (threadIdx.x % 2 == 0) {
    result = sqrtf(value + 1) - 0.5f * partner;
  } else {
    result = logf(value + 1) + 0.5f * partner;
  }
  out[row * side + col] = result;
}

int main() {
  const int side = 4096;
  const sample::Input<float> in(side * side, 0, 1);
  const sample::Buffer<float> out(side * side);
  const dim3 grid(side / kWidth, side / kHeight), block(kWidth, kHeight);

  const auto launch = [&] { Sharpen<<<grid, block>>>(out.device(), in.device(), side); };
  const auto expected = [&](size_t i) {
    return i / side % 2 == 0 ? std::sqrt(in[i] + 1) - 0.5 * in[i + side] : std::log(in[i] + 1) + 0.5 * in[i - side];
  };
  return sample::run(launch, out, expected, 1e-5);
}

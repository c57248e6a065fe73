// Reverses rows of any length up to a limit. The buffer is sized for the longest, so few blocks fit a multiprocessor.
//
//   cuda-autotune reverse_rows.cu --entry ReverseRows
#include "sample.cuh"

constexpr int kLongestRow = 12288;

__global__ void ReverseRows(float* out, const float* in, int length) {
  __shared__ float row[kLongestRow];
  const int first = blockIdx.x * length;
  for (int i = threadIdx.x; i < length; i += blockDim.x) row[i] = in[first + i];
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) out[first + i] = row[length - 1 - i];
}

int main() {
  const int rows = 1 << 16, length = 512;
  const sample::Input<float> in(rows * length);
  const sample::Buffer<float> out(rows * length);

  const auto launch = [&] { ReverseRows<<<rows, 128>>>(out.device(), in.device(), length); };
  const auto expected = [&](size_t i) { return in[i - i % length + length - 1 - i % length]; };
  return sample::run(launch, out, expected, 0);
}

// Squares a matrix, and checks one row of the result.
#include <cmath>
#include <cstdio>
#include <vector>

#include "product.cuh"

int main() {
  constexpr int kSide = 2048;
  constexpr size_t kBytes = sizeof(float) * kSide * kSide;
  std::vector<float> matrix(kSide * kSide);
  std::vector<float> square(kSide * kSide);
  for (size_t i = 0; i < matrix.size(); ++i) matrix[i] = static_cast<float>(i * 7919 % 1009) / 1009;

  float* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, kBytes);
  cudaMalloc(&out, kBytes);
  cudaMemcpy(in, matrix.data(), kBytes, cudaMemcpyHostToDevice);
  multiply(out, in, in, kSide);
  cudaMemcpy(square.data(), out, kBytes, cudaMemcpyDeviceToHost);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }

  for (int column = 0; column < kSide; ++column) {
    double sum = 0;
    for (int k = 0; k < kSide; ++k) sum += static_cast<double>(matrix[k]) * matrix[k * kSide + column];
    if (std::abs(square[column] - sum) > 1e-4 * sum) {
      std::printf("FAIL at column %d\n", column);
      return 1;
    }
  }
  std::puts("PASS");
}

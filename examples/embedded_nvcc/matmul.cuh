// A tiled matrix product, and matrices to try it on.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define BLOCK_SIZE 16

// Row-major. Both sides are multiples of BLOCK_SIZE.
struct Matrix {
  int width;
  int height;
  float* elements;
};

__global__ void MatMul(Matrix A, Matrix B, Matrix C) {
  __shared__ float a[BLOCK_SIZE][BLOCK_SIZE];
  __shared__ float b[BLOCK_SIZE][BLOCK_SIZE];
  const int row = blockIdx.y * BLOCK_SIZE + threadIdx.y;
  const int col = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  float sum = 0.0f;
  for (int start = 0; start < A.width; start += BLOCK_SIZE) {
    a[threadIdx.x][threadIdx.y] = A.elements[row * A.width + start + threadIdx.x];
    b[threadIdx.x][threadIdx.y] = B.elements[(start + threadIdx.y) * B.width + col];
    __syncthreads();
    for (int k = 0; k < BLOCK_SIZE; ++k) sum += a[k][threadIdx.y] * b[threadIdx.x][k];
    __syncthreads();
  }
  C.elements[row * C.width + col] = sum;
}

#include "MatMul/variants.cuh"

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

inline void check(const cuda_autotune::Status& status) {
  if (status) return;
  std::fprintf(stderr, "%s\n", status.error.c_str());
  std::exit(EXIT_FAILURE);
}

// Small integers, so that products are exact.
inline float element(size_t index, int seed) { return static_cast<float>((index * 2654435761U >> seed) % 9) - 4; }

inline Matrix square_matrix(int side, int seed) {
  std::vector<float> host(size_t{1} * side * side);
  for (size_t i = 0; i < host.size(); ++i) host[i] = element(i, seed);
  Matrix matrix{side, side, nullptr};
  check(cudaMalloc(&matrix.elements, host.size() * sizeof(float)));
  check(cudaMemcpy(matrix.elements, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
  return matrix;
}

inline cuda_autotune::Buffer buffer_of(const Matrix& matrix) {
  return {matrix.elements, sizeof(float) * matrix.width * matrix.height};
}

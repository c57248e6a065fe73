// main.cu launches this kernel itself, through the declaration in product.cuh.
#include "product.cuh"

__global__ void Product(float* out, const float* a, const float* b, int inner, int cols) {
  __shared__ float a_tile[kProductTile][kProductTile];
  __shared__ float b_tile[kProductTile][kProductTile];
  const int row = blockIdx.y * kProductTile + threadIdx.y;
  const int col = blockIdx.x * kProductTile + threadIdx.x;
  float sum = 0.0f;
  for (int start = 0; start < inner; start += kProductTile) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * inner + start + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * cols + col];
    __syncthreads();
    for (int k = 0; k < kProductTile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  out[row * cols + col] = sum;
}

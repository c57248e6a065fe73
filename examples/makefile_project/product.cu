#include "product.cuh"

// Each sum takes its terms in the same order whatever these are, so the results keep their bits.
constexpr int kTile = 16;   // a block computes a square of this side
constexpr int kRows = 1;    // a thread computes this many of its rows
constexpr int kUnroll = 1;  // of the loop over a tile

__global__ void Product(float* c, const float* a, const float* b, int side) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile];
  const int top = blockIdx.y * kTile;
  const int column = blockIdx.x * kTile + threadIdx.x;
  float sums[kRows] = {};
  for (int start = 0; start < side; start += kTile) {
    for (int each = 0; each < kRows; ++each) {
      const int row = threadIdx.y * kRows + each;
      a_tile[row][threadIdx.x] = a[(top + row) * side + start + threadIdx.x];
      b_tile[row][threadIdx.x] = b[(start + row) * side + column];
    }
    __syncthreads();
#pragma unroll kUnroll
    for (int k = 0; k < kTile; ++k) {
      for (int each = 0; each < kRows; ++each)
        sums[each] += a_tile[threadIdx.y * kRows + each][k] * b_tile[k][threadIdx.x];
    }
    __syncthreads();
  }
  for (int each = 0; each < kRows; ++each) c[(top + threadIdx.y * kRows + each) * side + column] = sums[each];
}

void multiply(float* c, const float* a, const float* b, int side) {
  Product<<<dim3(side / kTile, side / kTile), dim3(kTile, kTile / kRows)>>>(c, a, b, side);
}

// A tiled matrix product with three constants to search. See constant_search.py.
#include <vector>

#ifndef BLOCK
#define BLOCK 16  // threads along each side of a block
#endif
#ifndef ROWS
#define ROWS 1  // of results, for each thread
#endif
#ifndef COLUMNS
#define COLUMNS 1
#endif

constexpr int kThreads = BLOCK * BLOCK;

// `side` is a multiple of 256.
__global__ void __launch_bounds__(kThreads) Product(float* out, const float* left, const float* right, int side) {
  __shared__ float a[BLOCK * ROWS][BLOCK];
  __shared__ float b[BLOCK][BLOCK * COLUMNS];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * BLOCK * ROWS + y, column = blockIdx.x * BLOCK * COLUMNS + x;
  float sums[ROWS][COLUMNS] = {};
  for (int start = 0; start < side; start += BLOCK) {
    for (int i = 0; i < ROWS; ++i) a[y + i * BLOCK][x] = left[(row + i * BLOCK) * side + start + x];
    for (int j = 0; j < COLUMNS; ++j) b[y][x + j * BLOCK] = right[(start + y) * side + column + j * BLOCK];
    __syncthreads();
    for (int k = 0; k < BLOCK; ++k)
      for (int i = 0; i < ROWS; ++i)
        for (int j = 0; j < COLUMNS; ++j) sums[i][j] += a[y + i * BLOCK][k] * b[k][x + j * BLOCK];
    __syncthreads();
  }
  for (int i = 0; i < ROWS; ++i)
    for (int j = 0; j < COLUMNS; ++j) out[(row + i * BLOCK) * side + column + j * BLOCK] = sums[i][j];
}

int main() {
  constexpr int kSide = 4096;
  constexpr size_t kCount = size_t{kSide} * kSide;
  std::vector<float> host(kCount);
  for (size_t i = 0; i < kCount; ++i) host[i] = static_cast<float>(i % 251) / 251;
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, kCount * sizeof(float));
  cudaMalloc(&out, kCount * sizeof(float));
  cudaMemcpy(in, host.data(), kCount * sizeof(float), cudaMemcpyDefault);
  Product<<<dim3(kSide / (BLOCK * COLUMNS), kSide / (BLOCK * ROWS)), dim3(BLOCK, BLOCK)>>>(out, in, in, kSide);
  return cudaMemcpy(host.data(), out, kCount * sizeof(float), cudaMemcpyDefault) == cudaSuccess ? 0 : 1;
}

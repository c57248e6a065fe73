// Two kernels in one file. A column of Transpose's tile lies in one bank, and each thread of RowDot walks its own row.
#include "stages.h"

constexpr int kTile = 32;

__global__ void Transpose(float* out, const float* in, int rows, int cols) {
  __shared__ float tile[kTile][kTile];
  const int in_col = blockIdx.x * kTile + threadIdx.x;
  const int in_row = blockIdx.y * kTile + threadIdx.y;
  if (in_col < cols && in_row < rows) tile[threadIdx.y][threadIdx.x] = in[in_row * cols + in_col];
  __syncthreads();
  const int out_col = blockIdx.y * kTile + threadIdx.x;
  const int out_row = blockIdx.x * kTile + threadIdx.y;
  if (out_col < rows && out_row < cols) out[out_row * rows + out_col] = tile[threadIdx.x][threadIdx.y];
}

__global__ void RowDot(float* out, const float* matrix, const float* weights, int rows, int cols) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += matrix[row * cols + col] * weights[col];
  out[row] = sum;
}

void weigh_columns(float* sums, float* scratch, const float* matrix, const float* weights, int rows, int cols) {
  const dim3 tiles((cols + kTile - 1) / kTile, (rows + kTile - 1) / kTile);
  Transpose<<<tiles, dim3(kTile, kTile)>>>(scratch, matrix, rows, cols);
  RowDot<<<(cols + 127) / 128, 128>>>(sums, scratch, weights, cols, rows);
}

// A tiled matrix product. Neighbouring threads use different rows of the shared tiles, so they collide on banks.
//
//   cuda-autotune matmul.cu --entry MatMul
#include "sample.cuh"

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

int main() {
  const int n = 2048;
  const sample::Input<float> left(n * n), right(n * n);
  const sample::Buffer<float> product(n * n);
  const Matrix A{n, n, left.device()}, B{n, n, right.device()}, C{n, n, product.device()};
  const dim3 grid(n / BLOCK_SIZE, n / BLOCK_SIZE), block(BLOCK_SIZE, BLOCK_SIZE);

  const auto launch = [&] { MatMul<<<grid, block>>>(A, B, C); };
  const auto expected = [&](size_t i) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += left[i / n * n + k] * right[k * n + i % n];
    return sum;
  };
  return sample::run(launch, product, expected, 1e-3);
}

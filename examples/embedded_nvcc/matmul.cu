// Multiplies two matrices again and again. The first launches choose the fastest variant, and the next run reads that
// choice from the cache.
#include "matmul.cuh"

int main() {
  const int n = 2048;
  const Matrix A = square_matrix(n, 7), B = square_matrix(n, 11), C = square_matrix(n, 0);
  const dim3 grid(n / BLOCK_SIZE, n / BLOCK_SIZE), block(BLOCK_SIZE, BLOCK_SIZE);

  // Finalists from a build machine without a GPU are unverified. This program checks each launch itself.
  MatMul_variants.select(cuda_autotune::Selection::kUnverified);

  std::vector<float> row(n);
  for (int step = 0; step < 50; ++step) {
    check(cudaMemset(C.elements, 0xff, buffer_of(C).bytes));
    check(MatMul_variants(grid, block)(A, B, C));  // was: MatMul<<<grid, block>>>(A, B, C);

    const int y = step * 997 % n;
    check(cudaMemcpy(row.data(), C.elements + y * n, n * sizeof(float), cudaMemcpyDeviceToHost));
    for (int x = step % 13; x < n; x += 13) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += element(y * n + k, 7) * element(k * n + x, 11);
      if (row[x] == sum) continue;
      std::fprintf(stderr, "launch %d: element (%d, %d) is %g, expected %g\n", step, y, x, row[x], sum);
      return EXIT_FAILURE;
    }
  }

  const cuda_autotune::Choice choice = MatMul_variants(grid, block).choice(A, B, C);
  std::printf("correct, with %s after %d timed launches\n%s\n", choice.variant.c_str(), choice.timed_launches,
              choice.reason.c_str());
}

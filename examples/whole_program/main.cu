#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "product.cuh"
#include "reference.h"
#include "stages.h"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

static float* allocate(size_t count) {
  float* buffer = nullptr;
  check(cudaMalloc(&buffer, count * sizeof(float)));
  check(cudaMemset(buffer, 0, count * sizeof(float)));
  return buffer;
}

static float* upload(const std::vector<float>& values) {
  float* buffer = allocate(values.size());
  check(cudaMemcpy(buffer, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return buffer;
}

int main() {
  const int rows = Problem::kQueries, cols = Problem::kItems, rounds = 50;
  const Problem problem;
  const float *queries = upload(problem.queries), *items = upload(problem.items);
  const float *prior = upload(problem.prior), *weights = upload(problem.weights);
  float *scores = allocate(rows * cols), *mixed = allocate(rows * cols), *scratch = allocate(rows * cols);
  float* totals = allocate(cols);

  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  // Round 0 loads the kernels, and is not timed.
  for (int round = 0; round <= rounds; ++round) {
    if (round == 1) check(cudaEventRecord(start));
    const dim3 grid(cols / kProductTile, rows / kProductTile), block(kProductTile, kProductTile);
    Product<<<grid, block>>>(scores, queries, items, Problem::kFeatures, cols);
    blend(mixed, scores, prior, Problem::kPriorWeight, rows * cols);
    weigh_columns(totals, scratch, mixed, weights, rows, cols);
  }
  check(cudaEventRecord(stop));
  check(cudaGetLastError());
  std::vector<float> result(cols);
  check(cudaMemcpy(result.data(), totals, cols * sizeof(float), cudaMemcpyDeviceToHost));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));

  // An odd step meets every place in a tile.
  for (int item = 0; item < cols; item += 61) {
    const double expected = problem.expected_total(item);
    if (std::abs(result[item] - expected) <= 1e-4 * expected) continue;
    std::printf("WRONG: item %d has %g, not %g\n", item, result[item], expected);
    return 1;
  }
  double checksum = 0;
  for (const float total : result) checksum += total;
  std::printf("Correct, with checksum %.4f. GPU time: %.3f ms for %d rounds\n", checksum, milliseconds, rounds);
}

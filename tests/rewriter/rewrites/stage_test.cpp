#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kBlock = "specialize(block,4,4,1) ";
constexpr const char* kTiles = " merge(block.x,2) merge(block.y,4)";

void expect_tuned(const Subject& subject, const std::string& recipe) {
  SCOPED_TRACE(recipe);
  EXPECT_THAT(subject.expect_same(recipe).kernels, Contains("Kernel_tuned"));
}

// The body starts on line 5. The sizes are ragged, the grid is too large, and an empty product has no operands at all.
Subject product(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* C, const float* A, const float* B, int m, int n, int k) {{
  const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  {}
}}
void run(int m, int n, int k) {{
  Kernel<<<dim3(n / 4 + 2, m / 4 + 2), dim3(4, 4)>>>(buffer<float>(m * n), buffer<float>(m * k), buffer<float>(k * n), m, n, k);
}}
int main() {{
  run(19, 10, 11), run(8, 16, 8), run(3, 5, 0);
  Kernel<<<dim3(2, 2), dim3(4, 4)>>>(buffer<float>(1), buffer<float>(1), buffer<float>(1), 5, 0, 9);
}})",
                             before, body));
}

TEST(Stage, LiftsALoopOutOfItsBoundsCheck) {
  const Subject subject = product(R"(if (row < m && col < n) {
    float sum = 0;
    for (int i = 0; i < k; ++i) sum += A[row * k + i] * B[i * n + col];
    C[row * n + col] = sum;
  })");
  const std::string recipe = kBlock + std::string("stage(i@7,4)");
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("if (__syncthreads_or(row < m && col < n)) {"),
                    HasSubstr("A_fetched = row < m && int(threadIdx.x) < steps"),
                    HasSubstr("sum += A_tile[threadIdx.y][ahead] * B_tile[ahead][threadIdx.x];")));
  expect_tuned(subject, recipe);
  const std::string merged = recipe + kTiles + " vectorize(A_tile) vectorize(B_tile)";
  EXPECT_THAT(subject.patched(merged), HasSubstr("sum[cy][cx] += A_tile[threadIdx.y][ahead][cy] *"));
  expect_tuned(subject, merged);
  expect_tuned(subject, kBlock + std::string("remap(y) block-shape(8,2) stage(i@7,6)") + kTiles);
  EXPECT_THAT(subject.proposals(), Contains(AllOf(HasSubstr("stage(i@7,16)"), HasSubstr("merge(block.y,8)"))));
}

TEST(Stage, FollowsBumpedPointersWhileLoopsAndHelpers) {
  expect_tuned(product(R"(if (row >= m || col >= n) return;
  const float *a = A + size_t(row) * k, *b = B + col;
  float sum = C[row * n + col];
  unsigned i = 0;
  while (i < k) { sum += *a++ * *b; b += n; i++; }
  C[row * n + col] = sum + i + (a - A);)"),
               kBlock + std::string("stage(i@9,4)") + kTiles);
  expect_tuned(product(R"(const bool inside = row < m && col < n;
  float sum = 1;
  if (inside)
    for (long i = 1, at = col; i <= k; i++, at += n) { const int j = i - 1; sum += get(A, row, j, k) * B[at]; }
  if (row < m + 0 && col < n) C[row * n + col] = sum;)",
                       "__device__ float get(const float* M, int r, int c, int w) { return M[r * w + c]; }"),
               kBlock + std::string("stage(i@8,8)") + kTiles);
}

TEST(Stage, VotesOnAConditionThatSpansAxes) {
  const Subject subject = product(R"(if (row < m && col < n && col <= row) {
    for (int pass = 0; pass < 2; ++pass) {
      float sum = 0;
      for (int i = 0; i < k; ++i) sum += A[row * k + i] * A[col * k + i];
      C[row * n + col] += sum;
    }
  })");
  EXPECT_THAT(subject.patched(kBlock + std::string("stage(i@8,4)")), HasSubstr("__syncthreads_and("));
  expect_tuned(subject, kBlock + std::string("stage(i@8,4)"));
  expect_tuned(subject, kBlock + std::string("stage(i@8,4) merge(block.x,2) merge(block.y,2)"));
}

TEST(Stage, KeepsABlockTogetherThroughGridStrideLoops) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* C, const float* A, const float* B, size_t m, int n, int k) {
  for (size_t row = blockIdx.y * blockDim.y + threadIdx.y; row < m; row += gridDim.y * blockDim.y)
    for (int col = blockIdx.x * blockDim.x + threadIdx.x; col < n; col += gridDim.x * blockDim.x) {
      float sum = 0;
      for (int i = 0; i < k; ++i) sum += A[row * k + i] * B[i * n + col];
      C[row * n + col] += sum;
    }
}
int main() {
  for (int blocks = 1; blocks < 8; blocks += 3)
    Kernel<<<dim3(blocks, 2), dim3(4, 4)>>>(buffer<float>(19 * 22), buffer<float>(19 * 9), buffer<float>(9 * 22), 19, 22, 9);
})");
  expect_tuned(subject, kBlock + std::string("stage(i@6,4)"));
  EXPECT_THAT(subject.patched(kBlock + std::string("stage(i@6,4)") + kTiles),
              HasSubstr("A_tile[blocks_y][4][tile_depth];"));
  expect_tuned(subject, kBlock + std::string("stage(i@6,4)") + kTiles);
  EXPECT_THAT(subject.proposals(), Contains(AllOf(HasSubstr("stage(i@6,16)"), HasSubstr("merge(block.y,8)"))));
}

TEST(Stage, BuildsOnAnAccumulator) {
  const Subject subject = product(R"(if (row < m && col < n) {
    C[row * n + col] *= 0.5f;
    for (int i = 0; i < k; i++) C[row * n + col] += A[row * k + i] * B[i * n + col];
  })");
  EXPECT_THAT(subject.refusal(kBlock + std::string("stage(i@7,4)")), HasSubstr("there is no loop i@7 whose loads"));
  expect_tuned(subject, kBlock + std::string("accumulate(i@7) stage(i@7,4)") + kTiles);
  // Where the vote fails, the original's loop runs, and not a second copy of the accumulator's.
  const std::string code = subject.tuned_code(kBlock + std::string("accumulate(i@7) stage(i@7,4)"));
  EXPECT_THAT(code, HasSubstr("C_sum += A_tile"));
  EXPECT_THAT(code, Not(HasSubstr("C_sum += A[")));
}

TEST(Stage, LoadsTheRowsThatThreadsWalkTogether) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* y, const float* A, const float2* x, int rows, int cols) {
  int i;
  i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  const float* mine = A + i * cols;
  float best = 0;
  for (int j = 0; j < cols; j++) {
    const float2 w = x[j];
    if (mine[j] * w.x > best) best += w.y;
  }
  y[i] = best;
}
int main() {
  Kernel<<<3, 32>>>(buffer<float>(70), buffer<float>(70 * 19), (float2*)buffer<float>(38), 70, 19);
})");
  const std::string recipe = "specialize(block,32,1,1) stage(j@8,8)";
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("__shared__ float A_tile[32][tile_depth + 1];"),
                                             HasSubstr("__shared__ float2 x_tile[tile_depth];")));
  expect_tuned(subject, recipe);
  expect_tuned(subject, recipe + " merge(block.x,2)");
}

TEST(Stage, StoresRowsTogetherUnlessTheyOverlapAnOperand) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(int* out, const int* in, int* seen, int rows, int cols) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int sum = 0;
  for (int j = 0; j < cols; j++) {
    sum += in[i * 24 + j] % 7;
    out[i * 24 + j] = sum;
    seen[i * 24 + j] += j;
  }
  out[i * 24] += out[i * 24 + cols - 1];
}
int main() {
  int* both = buffer<int>(40 * 24);
  Kernel<<<2, 32>>>(buffer<int>(40 * 24), buffer<int>(40 * 24), buffer<int>(40 * 24), 40, 19);
  Kernel<<<2, 32>>>(both + 1, both, buffer<int>(40 * 24), 40, 16);
})");
  const std::string recipe = "specialize(block,32,1,1) stage(j@6,8)";
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("out_tile[threadIdx.x][ahead] = sum;"),
                                             Not(HasSubstr("out_fetched")), HasSubstr("seen_fetched")));
  expect_tuned(subject, recipe);
  expect_tuned(subject, recipe + " merge(block.x,3)");
}

TEST(Stage, LeavesAloneWhatNotEveryIterationLoads) {
  const Subject subject = product(R"(if (row >= m || col >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) if (A[row * k + i] > 0) sum += B[i * n + col];
  C[row * n + col] = sum;)");
  const std::string recipe = kBlock + std::string("stage(i@7,4)");
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("A_tile"), Not(HasSubstr("B_tile"))));
  expect_tuned(subject, recipe + kTiles);
}

TEST(Stage, KeepsLoadsApartThatOnlyAMacroMakesEqualAndMasksStoresThroughPointers) {
  const Subject subject = product(R"(float sum = 0, *alias = &sum;
  if (col < n && row < m)
    for (int i = 0; i < k; ++i) *alias += 1 + B[i * n + col] * B[i * n + col + OFFSET];
  if (row < m && col == n && n > 0) C[row * n] = sum;)",
                                  "#define OFFSET 0");
  EXPECT_THAT(subject.patched(kBlock + std::string("stage(i@7,4)")), HasSubstr("col + OFFSET] : 0;"));
  expect_tuned(subject, kBlock + std::string("stage(i@7,4)"));
}

TEST(Stage, RefusesLoopsThatThreadsDoNotShare) {
  const auto refusal = [](const std::string& body) {
    return product(body).refusal(kBlock + std::string("stage(i@5,4)"));
  };
  EXPECT_THAT(refusal("float s = 0; for (int i = 0; i < col; ++i) s += A[i]; C[col] = s;"), HasSubstr("equally long"));
  EXPECT_THAT(refusal("float s = 0; for (int i = 0; i < k; ++i) { s += A[i]; if (s > col) break; } C[col] = s;"),
              HasSubstr("may skip or end"));
  EXPECT_THAT(
      refusal(
          "float s = 0; for (int j = 0; j < 2; ++j) { if (s > col) return; for (int i = 0; i < k; ++i) s += A[i]; }"),
      HasSubstr("miss a barrier"));
}

}  // namespace
}  // namespace autotune::testing

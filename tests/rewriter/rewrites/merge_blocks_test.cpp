#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

void expect_tuned(const Subject& subject, const std::string& recipe) {
  SCOPED_TRACE(recipe);
  EXPECT_THAT(subject.expect_same(recipe).kernels, Contains("Kernel_tuned"));
}

// The grids of 5 x 3 and 1 x 1 tiles leave copies past their ends.
Subject product(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
#define T 4
{}
__global__ void Kernel(float* C, const float* A, const float* B, int n, int k) {{
  {}
}}
int main() {{
  Kernel<<<dim3(5, 3), dim3(T, T)>>>(buffer<float>(12 * 20), buffer<float>(12 * 8), buffer<float>(8 * 20), 20, 8);
  Kernel<<<dim3(1, 1), dim3(T, T)>>>(buffer<float>(16), buffer<float>(16), buffer<float>(16), 4, 4);
}})",
                             before, body));
}

constexpr const char* kTiled = R"(__shared__ float a[T][T], b[T][T];
  const int col = blockIdx.x * T + threadIdx.x, row = blockIdx.y * T + threadIdx.y;
  float sum = 0.0f;
  for (int tile = 0; tile < k / T; ++tile) {
    a[threadIdx.y][threadIdx.x] = A[row * k + tile * T + threadIdx.x];
    b[threadIdx.x][threadIdx.y] = B[(tile * T + threadIdx.y) * n + col];
    __syncthreads();
    for (int e = 0; e < T; ++e) sum += a[threadIdx.y][e] * b[threadIdx.x][e];
    __syncthreads();
  }
  C[row * n + col] += sum;)";

TEST(MergeBlocks, CopiesEachVariableAlongItsOwnAxesOnly) {
  const Subject subject = product(kTiled);
  EXPECT_THAT(subject.patched("merge(block.x,4) merge(block.y,2)"),
              AllOf(HasSubstr("constexpr int blocks_x = 4, blocks_y = 2;"), HasSubstr("float a[blocks_y][T][T];"),
                    HasSubstr("float b[blocks_x][T][T];"), HasSubstr("int row[blocks_y];"),
                    HasSubstr("++cx) sum[cy][cx] += a[cy][threadIdx.y][e] * b[cx][threadIdx.x][e];")));
  expect_tuned(subject, "merge(block.x,4) merge(block.y,2)");
}

TEST(MergeBlocks, ComposesWithLayoutsWideSharedLoadsAndMergedThreads) {
  const Subject subject = product(kTiled);
  const std::string recipe = "merge(block.x,8) merge(block.y,2) transpose(b) pad(a,1) vectorize(a) vectorize(b)";
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("a[T][T + 1][blocks_y];"), HasSubstr("b[cx / 4][e][threadIdx.x][cx % 4]")));
  expect_tuned(subject, recipe);
  expect_tuned(subject, "specialize(block,4,4,1) merge(block.y,2) merge(thread.y,2) merge(thread.x,2,adjacent)");
  EXPECT_THAT(subject.refusal("vectorize(a)"), HasSubstr("do not each have a copy"));
}

TEST(MergeBlocks, KeepsALoopSingleThatEndsAtOnceForAllCopies) {
  const Subject subject = product(R"(int bx = blockIdx.x, by = blockIdx.y, tx = threadIdx.x, ty = threadIdx.y;
  int begin = k * T * by, end = begin + k - 1;
  float sum = 0;
  for (int i = begin, j = T * bx; i <= end; i += T, j += T * n) {
    __shared__ float a[T * T];
    __shared__ float b[T * T];
    a[ty * T + tx] = A[i + k * ty + tx];
    b[ty * T + tx] = at(B, j + n * ty + tx);
    wait();
#pragma unroll
    for (int e = 0; e < T; ++e) sum += a[ty * T + e] * b[e * T + tx];
    wait();
  }
  C[n * T * by + T * bx + n * ty + tx] = sum;)",
                                  "__device__ float at(const float* m, int i) { return m[i]; } "
                                  "__device__ void wait() { __syncthreads(); }");
  const std::string recipe = "merge(block.x,2) merge(block.y,2) vectorize(b)";
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("while (i[0] <= end[0])"), HasSubstr("b[T * T][blocks_x];")));
  expect_tuned(subject, recipe + " pad(b,1,4) swizzle(a,4)");
}

// `before` is on line 2, and the body starts on line 5. Blocks lie past n, and one straddles it.
Subject line(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(int* out, const int* in, int n) {{
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  {}
}}
int main() {{
  Kernel<<<7, 64, 256>>>(buffer<int>(300), buffer<int>(300), 300);
  Kernel<<<1, 64, 256>>>(buffer<int>(64), buffer<int>(64), 64);
  Kernel<<<3, 32, 128>>>(buffer<int>(96), buffer<int>(96), 96);
}})",
                             before, body));
}

TEST(MergeBlocks, GivesEachBlockItsOwnDynamicSharedMemory) {
  const Subject subject = line(R"(extern __shared__ int part[];
  int* mine = part + t;
  *mine = i < n ? in[i] : 0;
  __syncthreads();
  for (unsigned step = blockDim.x / 2; step > 0; step >>= 1) {
    if (t < step) part[t] += part[t + step];
    __syncthreads();
  }
  if (t == 0) atomicAdd(out, part[0] + gridDim.x);)");
  EXPECT_THAT(subject.refusal("merge(block.x,4)"), HasSubstr("needs specialize(shared,BYTES)"));
  EXPECT_THAT(subject.expect_same("specialize(shared,256) merge(block.x,4)").kernels,
              AllOf(Contains("Kernel_tuned"), Contains("Kernel")));
  expect_tuned(subject, "specialize(block,64,1,1) merge(thread.x,4)");
}

TEST(MergeBlocks, FlagsTheCopiesThatReturnBeforeABarrier) {
  const Subject subject = line(R"(__shared__ int s[64];
  __shared__ int first;
  if (blockIdx.x * blockDim.x >= n) return;
  if (t == 0) first = in[i];
  s[t] = 1;
  if (i >= n) {
    atomicAdd(out, 1);
    return;
  }
  s[t] = in[i];
  __syncthreads();
  if (i > 0) out[i] = s[t / 2] + first;)");
  expect_tuned(subject, "merge(block.x,3)");
  expect_tuned(subject, "specialize(block,64,1,1) merge(block.x,2) merge(thread.x,2)");
}

TEST(MergeBlocks, FlagsBranchesAndLoopsAroundABarrier) {
  const Subject subject = line(R"(__shared__ int s[64];
  int total = 0, rounds = 0;
  for (int base = blockIdx.x * 32; base + 32 <= n; base += gridDim.x * 32) {
    s[t] = in[base + t % 32];
    __syncthreads();
    total += s[blockDim.x - 1 - t];
    ++rounds;
    __syncthreads();
  }
  if (blockIdx.x % 2) {
    s[t] = total;
    __syncthreads();
    total = s[t ^ 1];
  } else {
    rounds = -rounds;
  }
  if (i < n) out[i] = total * 100 + rounds;)");
  expect_tuned(subject, "merge(block.x,4)");
}

TEST(MergeBlocks, WritesOutFunctionsWithABarrierOrAPosition) {
  const Subject subject = line(R"(__shared__ int s[64];
  const int value = i < n ? in[i] : 0;
  int total = block_sum(s, value + 1);
  total += block_sum(s, lane(3));
  if (i < n) out[i] = total;)",
                               R"(__device__ int lane(int k) { return k * threadIdx.x; }
__device__ int block_sum(int* slots, int value) {
  const int c = threadIdx.x;
  __syncthreads();
  slots[c] = value;
  __syncthreads();
  value = 0;
  for (int i = 0; i < blockDim.x; ++i) value += slots[i];
  return value;
})");
  expect_tuned(subject, "merge(block.x,2)");
  expect_tuned(subject, "specialize(block,64,1,1) merge(thread.x,2)");
}

TEST(MergeBlocks, KeepsWarpsWhole) {
  const Subject subject = line(R"(int v = i < n ? in[i] : 0;
  for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
  if (t % 32 == 0 && i < n) out[i] = v;)");
  expect_tuned(subject, "merge(block.x,2)");
  expect_tuned(subject, "specialize(block,64,1,1) merge(thread.x,2)");
  EXPECT_THAT(subject.refusal("specialize(block,64,1,1) merge(thread.x,4)"), StartsWith("6: the warp-level operation"));
  EXPECT_THAT(line("if (i >= n) return; out[i] = __shfl_sync(~0u, i, 0);").refusal("merge(block.x,2)"),
              HasSubstr("follows a return"));
}

TEST(MergeBlocks, RefusesWhatCannotGoInStep) {
  const auto refusal = [](const std::string& body, const std::string& before = "") {
    return line(body, before).refusal("merge(block.x,4)");
  };
  EXPECT_THAT(refusal("out[0] = __syncthreads_count(i < n);"), HasSubstr("which threads take part"));
  EXPECT_THAT(refusal("for (;;) { __syncthreads(); if (in[blockIdx.x]) break; }"), HasSubstr("cannot go in step"));
  EXPECT_THAT(refusal("put<1>(t);", "__shared__ int s[64]; template <int K> __device__ void put(int t) { s[t] = K; }"),
              StartsWith("2: 's' is shared memory that a function uses"));
  EXPECT_THAT(refusal("__shared__ int big[4096]; big[t] = i; out[t] = big[t];"), HasSubstr("48 KiB"));
}

TEST(MergeBlocks, ProposesRegisterTilesWhereBlocksReadTheSameData) {
  EXPECT_THAT(product(kTiled).proposals(), Contains(StartsWith("merge(block.x,8) merge(block.y,8)")));
  EXPECT_THAT(line("out[i] = in[i];").proposals(), Not(Contains(HasSubstr("merge(block.y"))));
}

TEST(MergeBlocks, KeepsAFlatLayoutWhenTheCopiesGoSideBySide) {
  const Subject subject = product(R"(__shared__ float a[T * T];
  const int col = blockIdx.x * T + threadIdx.x, row = blockIdx.y * T + threadIdx.y;
  a[threadIdx.y * T + threadIdx.x] = A[row * k + threadIdx.x];
  __syncthreads();
  C[row * n + col] = a[threadIdx.x * T + threadIdx.y];)");
  const std::string recipe = "merge(block.y,2) skew(a,4) vectorize(a)";
  EXPECT_THAT(subject.patched(recipe), HasSubstr("float a[T * T][blocks_y];"));
  expect_tuned(subject, recipe);
}

}  // namespace
}  // namespace autotune::testing

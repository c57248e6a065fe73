// double-buffer and full-tiles.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// The loop is on line 8. The sizes leave partial tiles, and copies past the grid's end.
Subject product(const std::string& loop_body, const std::string& after = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
#define T 4
#define STAGES 1
__global__ void Kernel(float* C, const float* A, const float* B, int m, int n, int k) {{
  __shared__ float a[T][T], b[T][T];
  const int tx = threadIdx.x, ty = threadIdx.y, col = blockIdx.x * T + tx, row = blockIdx.y * T + ty;
  float sum = 0.0f;
  for (int t = 0; t < k; t += T) {{
    {}
  }}
  {}
  if (row < m && col < n) C[row * n + col] = sum;
}}
int main() {{
  Kernel<<<dim3(5, 3), dim3(T, T)>>>(buffer<float>(11 * 19), buffer<float>(11 * 18), buffer<float>(18 * 19), 11, 19, 18);
}})",
                             loop_body, after));
}

constexpr const char* kFill = R"(a[ty][tx] = row < m && t + tx < k ? A[row * k + t + tx] : 0.0f;
    if (col < n && t + ty < k) b[ty][tx] = B[(t + ty) * n + col]; else b[ty][tx] = 0;)";
constexpr const char* kUse = "for (int e = 0; e < T; ++e) sum += a[ty][e] * b[e][tx];";

std::string tiled(const std::string& fill, const std::string& use = kUse) {
  return fmt::format("{}\n    __syncthreads();\n    {}\n    __syncthreads();", fill, use);
}

TEST(DoubleBuffer, DropsTheBarrierAfterTheReads) {
  const Subject subject = product(tiled(kFill));
  EXPECT_THAT(subject.patched("double-buffer(t@8)"),
              AllOf(HasSubstr("float a[2][T][T];"), HasSubstr("buffer ^= 1;"),
                    HasSubstr("sum += a[buffer][ty][e] * b[buffer][e][tx];\n  }")));
  subject.expect_same("double-buffer(t@8)");
  subject.expect_same("swizzle(a) pad(b,1) double-buffer(t@8)");
  EXPECT_THAT(subject.proposals(), Contains("double-buffer(t@8)"));
}

TEST(DoubleBuffer, DropsABarrierThatComesBeforeTheFill) {
  const Subject subject = product(fmt::format("__syncthreads();\n{}\n__syncthreads();\n{} if (t > 9) break;",
                                              "a[ty][tx] = t + tx; b[ty][tx] = t - ty;", kUse));
  EXPECT_THAT(subject.patched("double-buffer(t@8)"), HasSubstr("buffer ^= 1;\n    a[buffer][ty][tx] ="));
  subject.expect_same("double-buffer(t@8)");
}

TEST(DoubleBuffer, RefusesTilesThatMayKeepAValue) {
  const std::string rest = " b[ty][tx] = 1;";
  for (const char* fill : {"if (t + tx < k) a[ty][tx] = A[t + tx];", "int stage = t % STAGES; a[ty][tx ^ stage] = 2;",
                           "a[ty][tx] = 1; int more = 0; if (t == 0) more = 1; if (more) a[ty][tx] = 2;",
                           "if (t > 0) a[ty][tx] = 1; else a[tx][0] = 1;", "a[ty][tx] += 1;",
                           "for (int i = 0; i < 2; ++i) { if (t > 4) break; a[ty][tx] = t; }"}) {
    EXPECT_THAT(product(tiled(fill + rest)).refusal("double-buffer(t@8)"), HasSubstr("as the one before stored it"))
        << fill;
  }
}

TEST(DoubleBuffer, RefusesBarriersThatDoOtherWork) {
  const auto refusal = [](const std::string& body, const std::string& after = "") {
    return product(body, after).refusal("double-buffer(t@8)");
  };
  EXPECT_THAT(refusal(tiled(kFill, "sum += a[tx][ty] + b[tx][ty] + C[0];")), HasSubstr("may also order this"));
  EXPECT_THAT(refusal(tiled(kFill, "a[ty][tx] = b[tx][ty];")), HasSubstr("only read them"));
  EXPECT_THAT(refusal(tiled(kFill), "sum += a[tx][ty];"), HasSubstr("'a' is also used outside"));
  EXPECT_THAT(refusal(tiled(kFill, std::string(kUse) + " if (t > 4) continue;")),
              HasSubstr("before the second barrier"));
}

TEST(DoubleBuffer, LeavesABuildThatAddsToTheLoopAsItWas) {
  const Subject subject = product(tiled(kFill, std::string(kUse) + "\n#ifdef SCALED\nsum *= 2;\n#endif"));
  subject.expect_same("double-buffer(t@8)");
  subject.expect_original_with({"SCALED"}, "double-buffer(t@8)");
}

TEST(DoubleBuffer, AssertsThatBothBuffersStayAligned) {
  const Subject subject(R"(#define HALO 4
__global__ void Kernel(float* out, const float4* in, int n) {
  __shared__ __align__(16) float tile[128 + HALO];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    *(float4*)&tile[4 * threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[127 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
})");
  EXPECT_THAT(subject.patched("double-buffer(t@5)"), HasSubstr("static_assert(HALO == 4"));
}

TEST(FullTiles, KeepsAConversionThatTheOtherSideCauses) {
  const Subject subject = product(tiled("a[ty][tx] = row < m ? ((const short*)A)[row] : 0.0f; b[ty][tx] = 1;"));
  EXPECT_THAT(subject.patched("specialize(block,4,4,1) merge(thread.y,2) full-tiles(t@8)"), HasSubstr("= true ? "));
}

TEST(FullTiles, MakesTheChecksOfAllCopiesOnce) {
  const Subject subject = product(tiled(kFill));
  const std::string merged = "merge(block.x,2) merge(block.y,2) ";
  EXPECT_THAT(subject.patched(merged + "full-tiles(t@8)"),
              AllOf(HasSubstr("all_copies<blocks_y>([&](int cy) { return row[cy] < m && t + tx < k; })"),
                    HasSubstr("a[cy][ty][tx] = A[row[cy] * k + t + tx];")));
  subject.expect_same(merged + "full-tiles(t@8)");
  subject.expect_same(merged + "vectorize(a) double-buffer(t@8) full-tiles(t@8)");
  EXPECT_THAT(subject.refusal("full-tiles(t@8)"), HasSubstr("no loop t@8 in which merged threads check their loads"));
}

TEST(TileLoops, ComposeWithStage) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* C, const float* A, const float* B, int m, int n, int k) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < m && col < n) {
    float sum = 0;
    for (int i = 0; i < k; ++i) sum += A[row * k + i] * B[i * n + col];
    C[row * n + col] = sum;
  }
}
int main() {
  Kernel<<<dim3(5, 3), dim3(4, 4)>>>(buffer<float>(11 * 19), buffer<float>(11 * 18), buffer<float>(18 * 19), 11, 19, 18);
})");
  const std::string recipe =
      "specialize(block,4,4,1) stage(i@6,4) merge(block.x,2) merge(block.y,2) double-buffer(i@6) full-tiles(i@6)";
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("A_tile[2][blocks_y]"), Not(HasSubstr("\n  {\n"))));
  EXPECT_THAT(subject.expect_same(recipe).kernels, Contains("Kernel_tuned"));
}

// The inner loop is on line 7.
Subject rounds(const std::string& fill, const std::string& last = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* in, int n) {{
  __shared__ float tile[4];
  float sum = 0;
  for (int round = 0; round < 2; ++round) {{
    const int own = threadIdx.x, first = round * n;
    for (int t = 0; t < n; ++t) {{
      {}
      __syncthreads();
      sum += tile[own ^ 1];
      __syncthreads();
      out[own] = sum;
      {}
    }}
  }}
}}
int main() {{ Kernel<<<1, 4>>>(buffer<float>(4), buffer<float>(12), 4); }})",
                             fill, last));
}

TEST(DoubleBuffer, RefusesAValueFromAnEarlierRoundOfAnOuterLoop) {
  rounds("tile[own] = in[first + t + own];").expect_same("double-buffer(t@7)");
  for (const char* fill : {"if (round == 0) tile[own] = in[t + own];", "if (first < own + 1) tile[own] = in[t + own];"})
    EXPECT_THAT(rounds(fill).refusal("double-buffer(t@7)"), HasSubstr("as the one before stored it")) << fill;
}

TEST(DoubleBuffer, RefusesAValueFromAThreadThatHasReturned) {
  const std::string fill = "tile[own] = in[first + t + own];";
  rounds(fill, "if (first + t == 6) return;").expect_same("double-buffer(t@7)");
  EXPECT_THAT(rounds(fill, "if (own == t) return;").refusal("double-buffer(t@7)"),
              HasSubstr("13: some threads may leave"));
}

}  // namespace
}  // namespace autotune::testing

#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using rewriter::InferredLaunch;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

InferredLaunch infer(const std::string& source, const rewriter::LaunchFacts& given = {}) {
  return Subject(source).kernel().infer_launch(given);
}

std::string text(const Dim3& shape) { return fmt::format("{}x{}x{}", shape.x, shape.y, shape.z); }

auto named(const std::string& name) { return Field(&InferredLaunch::Missing::name, name); }

constexpr const char* kScale = R"(__global__ void Kernel(float* out, const float* in, float by, int n, int skip) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = by * in[2 * i + skip];
})";

TEST(Inference, ALineOfThreadsCoversItsBound) {
  const InferredLaunch launch = infer(kScale);
  const std::int64_t n = launch.facts.integers.at("n");
  EXPECT_GE(n, 1 << 24);
  EXPECT_EQ(launch.facts.integers.at("skip"), 0);
  EXPECT_EQ(launch.facts.grid->x * launch.facts.block->x, n);
  EXPECT_THAT(launch.facts.elements, ElementsAre(Pair("in", 2 * n - 1), Pair("out", n)));
  EXPECT_THAT(launch.missing, IsEmpty());
  EXPECT_THAT(launch.assumptions, Contains(HasSubstr("n = ")));
}

TEST(Inference, WhatIsGivenStaysAndTheRestFollows) {
  const InferredLaunch launch = infer(kScale, {.block = Dim3{96}, .integers = {{"n", 1000}, {"skip", 5}}});
  EXPECT_EQ(text(*launch.facts.grid), "11x1x1");
  EXPECT_THAT(launch.facts.elements, ElementsAre(Pair("in", 2004), Pair("out", 1000)));
}

TEST(Inference, TilesGiveTheBlockAndRowsGiveTheGrid) {
  const InferredLaunch launch = infer(R"(struct Matrix { int width, height; float* data; };
__global__ void Kernel(Matrix A, Matrix B, Matrix C) {
  __shared__ float a[16][17], b[16][17];
  const int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int t = 0; t < A.width / 16; ++t) {
    a[threadIdx.y][threadIdx.x] = A.data[row * A.width + t * 16 + threadIdx.x];
    b[threadIdx.y][threadIdx.x] = B.data[(t * 16 + threadIdx.y) * B.width + col];
    __syncthreads();
    for (int e = 0; e < 16; ++e) sum += a[threadIdx.y][e] * b[e][threadIdx.x];
    __syncthreads();
  }
  C.data[row * C.width + col] = sum;
})");
  const rewriter::LaunchFacts& facts = launch.facts;
  EXPECT_EQ(text(*facts.block), "16x16x1");
  EXPECT_EQ(facts.grid->x * 16, facts.integers.at("C.width"));
  EXPECT_EQ(facts.elements.at("A.data"), std::int64_t{facts.grid->y} * 16 * facts.integers.at("A.width"));
  EXPECT_EQ(facts.elements.at("B.data"), facts.integers.at("A.width") * facts.integers.at("B.width"));
  EXPECT_GE(facts.grid->volume(), 1024U);
}

TEST(Inference, ALoopOverATilesRowsShowsAFlatterBlock) {
  const InferredLaunch launch = infer(R"(__global__ void Kernel(float* out, const float* in) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y, width = gridDim.x * 32;
  for (int j = 0; j < 32; j += 8) out[x * width + y + j] = in[(y + j) * width + x];
})");
  EXPECT_EQ(text(*launch.facts.block), "32x8x1");
  EXPECT_EQ(launch.facts.grid->x, launch.facts.grid->y);
}

TEST(Inference, GuardsKeepAStencilInsideItsBuffer) {
  const InferredLaunch launch = infer(R"(__global__ void Kernel(float* next, const float* now, int rows, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i == 0 || i >= rows - 1 || j < 1 || j >= cols - 1) return;
  next[i * cols + j] = now[(i - 1) * cols + j] + now[(i + 1) * cols + j] + now[i * cols + (j > 1 ? j - 2 : 0)];
})");
  EXPECT_THAT(launch.missing, IsEmpty());
  EXPECT_LE(launch.facts.elements.at("now"), launch.facts.integers.at("rows") * launch.facts.integers.at("cols"));
}

TEST(Inference, AFixedTableKeepsALoopShortAndDynamicSharedMemoryGetsASize) {
  const InferredLaunch launch = infer(R"(__constant__ float taps[9];
__global__ __launch_bounds__(128) void Kernel(float* out, int radius) {
  extern __shared__ float window[];
  window[threadIdx.x] = 0;
  for (int k = -radius; k <= radius; ++k) window[threadIdx.x] += taps[k + radius];
  out[blockIdx.x * blockDim.x + threadIdx.x] = window[threadIdx.x];
})");
  EXPECT_LE(launch.facts.integers.at("radius"), 4);
  EXPECT_EQ(launch.facts.block->x, 128U);
  EXPECT_EQ(launch.facts.shared_bytes, 512U);
}

TEST(Inference, IndicesFromDataAreForTheUserToGive) {
  const Subject subject(R"(__global__ void Kernel(float* out, const float* in, const int* order, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[order[i]];
})");
  EXPECT_THAT(subject.kernel().infer_launch({}).missing, UnorderedElementsAre(named("in"), named("order")));
  EXPECT_THAT(subject.kernel().infer_launch({.elements = {{"in", 100}}, .filled = {"order"}}).missing, IsEmpty());
}

}  // namespace
}  // namespace autotune::testing

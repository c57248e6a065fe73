#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// threadIdx.x picks the row. The second launch has another block.
Subject grid(const std::string& body) {
  return Subject(fmt::format(R"(#include "test_program.h"
#define ROW (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void Kernel(int* out, const int* in, int rows, int cols) {{
  const int i = ROW, j = blockIdx.y * blockDim.y + threadIdx.y;
  {}
}}
int main() {{
  Kernel<<<dim3(3, 5), dim3(8, 4)>>>(buffer<int>(30 * 19), buffer<int>(30 * 19), 30, 19);
  Kernel<<<dim3(2, 1), dim3(3, 5)>>>(buffer<int>(6 * 5), buffer<int>(6 * 5), 6, 5);
}})",
                             body));
}

constexpr const char* kPositions = R"(if (i < rows && j < cols)
    out[i * cols + j] += in[i * cols + j] + threadIdx.x + 10 * blockIdx.y + 100 * gridDim.x + 1000 * blockDim.y;)";

TEST(Remap, SwapsTheAxesOfKernelAndLaunch) {
  const Subject subject = grid(kPositions);
  EXPECT_THAT(subject.patched("remap(y)"),
              AllOf(HasSubstr("j = blockIdx.x * blockDim.x + threadIdx.x"),
                    HasSubstr("dim3(block.y, block.x, block.z)"), HasSubstr("grid.x <= 65535")));
  EXPECT_THAT(subject.expect_same("remap(y)").kernels, Not(Contains("Kernel")));
  EXPECT_THAT(subject.proposals(), Contains(HasSubstr("remap(y)")));
  EXPECT_THAT(subject.proposals("remap(y)"), Not(Contains(HasSubstr("remap(z)"))));
}

TEST(Remap, KeepsABlocksThreadsTogetherButNotAWarps) {
  grid(R"(__shared__ int s[8][5];
  s[threadIdx.x][threadIdx.y] = i + j;
  __syncthreads();
  if (i < rows && j < cols) out[i * cols + j] = s[0][threadIdx.y];)")
      .expect_same("remap(y)");
  EXPECT_THAT(grid("out[0] = __ballot_sync(~0u, i);").refusal("remap(y)"), HasSubstr("which threads share a warp"));
}

TEST(BlockShape, RunsExactlyTheOriginalsThreads) {
  const Subject subject = grid(kPositions);
  for (const char* steps : {"block-shape(5,3)", "remap(y) block-shape(16,2) merge(x,2) merge(y,2)",
                            "block-shape(4,8) merge(block.x,4) merge(thread.y,2)"}) {
    EXPECT_THAT(subject.expect_same(std::string("specialize(block,8,4,1) ") + steps).kernels,
                AllOf(Contains("Kernel_tuned"), Contains("Kernel")));
  }
  EXPECT_THAT(subject.refusal("block-shape(5,3)"), HasSubstr("threadIdx.x depends on the block's shape"));
  EXPECT_THAT(grid("__syncthreads();").refusal("specialize(block,8,4,1) block-shape(32)"),
              HasSubstr("ties the threads"));
}

TEST(BlockShape, ServesAnyBlockIfTheKernelKnowsOnlyItsPosition) {
  const Subject subject = grid(R"(for (int row = i; row < rows && j < cols; row += gridDim.x * size_t(blockDim.x))
    out[row * cols + j] += in[row * cols + j] + i + 100 * (blockDim.y * gridDim.y) + blockIdx.z + blockDim.z;)");
  for (const char* recipe :
       {"block-shape(5,3)", "block-shape(1,1,2)", "remap(y) block-shape(16,2) merge(x,2)",
        "block-shape(4,8) merge(block.x,4) merge(thread.y,2) launch-bounds(2) at-least(x-threads,6)"})
    EXPECT_THAT(subject.expect_same(recipe).kernels, ::testing::ElementsAre("Kernel_tuned", "Kernel_tuned")) << recipe;
  EXPECT_EQ(subject.nvcc_errors("block-shape(5,3)", {"-std=c++14"}), "");
  for (const char* part :
       {"blockIdx.x", "blockDim.y", "gridDim.x", "gridDim.x * blockDim.y", "2 * gridDim.x * 0.5f * blockDim.x"})
    EXPECT_THAT(grid(fmt::format("out[i + j] = {};", part)).refusal("block-shape(4)"), HasSubstr("block's shape"))
        << part;
}

TEST(BlockShape, LeavesALaunchThatFailsToTheOriginal) {
  const LaunchRule rule{.is_flat = {true, true, false}, .block = Dim3{}, .reshaped = Dim3{64, 4, 1}};
  EXPECT_EQ(rule.apply({{10, 3, 7}, {32, 5, 1}}).value_or(LaunchShape{}).grid, (Dim3{5, 4, 7}));
  for (const LaunchShape& shape :
       {LaunchShape{{1}, {64, 32}}, LaunchShape{{1, 70000}, {32}}, LaunchShape{{1}, {8, 8, 2}},
        LaunchShape{{1U << 22}, {512}}, LaunchShape{{1, 60000}, {1, 8}}})
    EXPECT_FALSE(rule.apply(shape));
}

}  // namespace
}  // namespace autotune::testing

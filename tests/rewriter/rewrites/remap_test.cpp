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
  EXPECT_THROW(subject.patched("block-shape(5,3)"), rewriter::InputError);
  EXPECT_THAT(grid("__syncthreads();").refusal("specialize(block,8,4,1) block-shape(32)"),
              HasSubstr("ties the threads"));
}

}  // namespace
}  // namespace autotune::testing

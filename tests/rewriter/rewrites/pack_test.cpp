#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Five by three blocks. `t` numbers a block's threads, `b` the blocks, and `v` is the result.
Subject program(const std::string& block, const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in) {{
  const int size = blockDim.x * blockDim.y * blockDim.z, b = blockIdx.y * gridDim.x + blockIdx.x;
  const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  float v = in[b * size + t];
  {}
  out[b * size + t] += v;
}}
int main() {{ Kernel<<<dim3(5, 3), dim3({})>>>(buffer<float>(960), buffer<float>(960)); }})",
                             before, body, block));
}

// Blocks pass different numbers of barriers, and one leaves before all of them.
constexpr const char* kRounds = R"(__shared__ float row[32], first;
  if (b == 6) return;
  for (int round = 0; round <= b % 3; ++round) {
    row[t] = v;
    if (t == 0) first = v;
    __syncthreads();
    v += row[(t + 1) % size] * first;
    __syncthreads();
  })";

TEST(Pack, AFoldedBlockTellsTheCompilerItsSizeWhereThreadsBranchOnTheirPlace) {
  const std::string recipe = "specialize(block,16,4,1) merge(thread.x,2) merge(thread.y,2) pack(x,2)";
  const Subject subject = program("16, 4", "if (threadIdx.x < 8) v *= 2;");
  EXPECT_THAT(subject.tuned_code(recipe), HasSubstr("__builtin_assume("));
  subject.expect_same(recipe);
  EXPECT_EQ(subject.nvcc_errors(recipe, {}), "");
  EXPECT_THAT(program("16, 4", "if (v < 8) v *= 2;").tuned_code(recipe), Not(HasSubstr("__builtin_assume(")));
}

TEST(Pack, RunsSmallBlocksAsRowsWithTheirOwnSharedMemory) {
  const Subject subject = program("8", kRounds);
  const std::string recipe = "specialize(block,8,1,1) pack(x,4)";
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("float row[packed_blocks][32];"), HasSubstr("__syncwarp();"),
                                             HasSubstr("if (block_x >= original_grid.x) return;"),
                                             HasSubstr("tuned_grid((grid.x + 3) / 4, grid.y, grid.z)")));
  subject.expect_same(recipe);
  subject.expect_same("specialize(block,8,1,1) pad(row,1,4) pack(y,7)");
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-std=c++14"}), "");
}

TEST(Pack, TakesBlocksOfAnyShape) {
  program("3, 2, 2", kRounds).expect_same("specialize(block,3,2,2) pack(x,3)");
  program("1, 5", "v = turn(v, t, size); v = turn(v, t, size);",
          "__shared__ float ring[5];\n__device__ float turn(float v, int t, int n) {"
          " ring[t] = v; __syncthreads(); v = ring[n - 1 - t] + t; __syncthreads(); return v; }")
      .expect_same("specialize(block,1,5,1) pack(y,2)");
  program("16, 2", "v += __shfl_xor_sync(0xffffffff, v, 17);").expect_same("specialize(block,16,2,1) pack(x,2)");
}

TEST(Pack, GivesABlockOfOneThreadPrivateArrays) {
  const Subject subject = program("4", R"(__shared__ float row[4];
  if (b * size + t >= 58) return;
  row[t] = v;
  __syncthreads();
  v += row[t ^ 1];)");
  const std::string recipe = "specialize(block,4,1,1) merge(thread.x,4) pack(x,32)";
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("float row[4] = {};"), Not(HasSubstr("__syncwarp"))));
  subject.expect_same(recipe);
  EXPECT_EQ(subject.nvcc_errors(recipe, {}), "");
}

TEST(Pack, KeepsSharedWhatMustOutliveItsScopeOrMeetsAnAtomic) {
  program("1", R"(float* p;
  { __shared__ float inner[2]; p = inner; }
  p[b & 1] = v;
  for (int k = 0; k < 3; ++k) { __shared__ float last; if (k > 0) v += last; last = p[b & 1] + k; })")
      .expect_same("specialize(block,1,1,1) pack(x,4)");
  program("1", "__shared__ int count; count = b; atomicAdd(&count, 2); v += count;")
      .expect_same("specialize(block,1,1,1) pack(x,4)");
}

TEST(Pack, RefusesWhatNeedsItsOwnWarpOrBlock) {
  const std::string recipe = "specialize(block,16,1,1) pack(x,4)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"v = __shfl_xor_sync(0xffff, v, 1);", "which threads share a warp"},
      {"v = __syncthreads_count(v > 0);", "cannot become a warp's"},
      {"extern __shared__ float row[]; row[t] = v;", "specialize(shared,BYTES)"},
      {"__shared__ float row[4000]; row[t] = v;", "48 KiB"}};
  for (const auto& [body, cause] : cases) EXPECT_THAT(program("16", body).refusal(recipe), HasSubstr(cause)) << body;
  const Subject subject = program("16", "");
  EXPECT_THAT(subject.refusal("specialize(block,33,1,1) pack(x,2)"), HasSubstr("more threads than a warp"));
  EXPECT_THAT(subject.refusal("specialize(block,17,1,1) pack(x,33)"), HasSubstr("than the kernel allows"));
}

TEST(Pack, TakesBlocksWhoseNeighboursAreMergedByAnOddNumber) {
  program("6", "v *= t;").expect_same("specialize(block,6,1,1) merge(x,3) pack(x,2)");
}

}  // namespace
}  // namespace autotune::testing

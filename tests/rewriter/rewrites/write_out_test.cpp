#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// The body starts on line 7. The terms are large, so that their sums wrap around.
Subject program(const std::string& body, const std::string& before = "", const std::string& block = "64") {
  return Subject(fmt::format(R"(#include <cub/block/block_reduce.cuh>
#include "test_program.h"
{}
__global__ void Kernel(long long* out, const int* in, int n) {{
  const int t = threadIdx.y * blockDim.x + threadIdx.x, i = blockIdx.x * 64 + t;
  const int own = i < n ? in[i] * 20000000 : 0;
  {}
}}
int main() {{ Kernel<<<5, dim3({})>>>(buffer<long long>(20), buffer_in<int>(300, -20, 100), 300); }})",
                             before, body, block));
}

constexpr const char* kSum =
    "using Reduce = cub::BlockReduce<int, 64>; __shared__ Reduce::TempStorage storage; "
    "const int all = Reduce(storage).Sum(own); if (t == 0) out[blockIdx.x] = all;";
constexpr const char* kSteps = "specialize(block,64,1,1) write-out(sums)";

TEST(WriteOut, LetsABlockWithASumFoldIntoAWarp) {
  const Subject subject = program(kSum);
  const std::string folded = std::string(kSteps) + " merge(thread.x,2) pack(x,2)";
  EXPECT_THAT(subject.tuned_code(folded), AllOf(HasSubstr("reduce_over_warp("), HasSubstr("__syncwarp()")));
  subject.expect_same(kSteps);
  subject.expect_same(folded);
  EXPECT_EQ(subject.nvcc_errors(folded, {"-arch=sm_75"}), "");
}

TEST(WriteOut, TakesSumsInFunctionsAndLoopsAndOfAnyWidth) {
  program(
      "long long wide = own; for (int k = 0; k < 3; ++k) { long long each = wide + k; add_up(each); "
      "if (t == 0) out[blockIdx.x * 3 + k] = each; __syncthreads(); }",
      "template <class T> __device__ void add_up(T& value) { "
      "using Reduce = cub::BlockReduce<T, 16, cub::BLOCK_REDUCE_RAKING, 4>; "
      "__shared__ typename Reduce::TempStorage storage; Reduce reduce(storage); value = reduce.Sum(value); }",
      "16, 4")
      .expect_same("specialize(block,16,4,1) write-out(sums)");
}

TEST(WriteOut, RefusesOtherCollectivesAndOtherBlocks) {
  EXPECT_THAT(program(kSum).refusal("specialize(block,128,1,1) write-out(sums)"),
              HasSubstr("not over a block of this size"));
  const auto refusal = [](const std::string& type, const std::string& use) {
    return program(fmt::format("using Reduce = cub::BlockReduce<{}, 64>; __shared__ Reduce::TempStorage storage; {}",
                               type, use))
        .refusal(kSteps);
  };
  EXPECT_THAT(refusal("float", "out[i] = Reduce(storage).Sum(own);"), HasSubstr("no sum of integers"));
  EXPECT_THAT(refusal("int", "out[i] = Reduce(storage).Sum(own, 40);"), HasSubstr("no sum of integers"));
  EXPECT_THAT(refusal("int", "int a = 1; out[i] = a++ + Reduce(storage).Sum(own);"),
              HasSubstr("cannot be written out"));
}

TEST(WriteOut, RefusesStorageThatTakesTurns) {
  EXPECT_THAT(
      program(
          "using Reduce = cub::BlockReduce<int, 64>; __shared__ Reduce::TempStorage storage[2]; "
          "for (int k = 0; k < 4; ++k) { const int all = Reduce(storage[k & 1]).Sum(own); if (t == 0) out[k] = all; }")
          .refusal(kSteps),
      HasSubstr("not one plain variable"));
}

TEST(WriteOut, KeepsTheSumsTypeAndWarnsOfNothing) {
  const Subject subject = program(
      "using Reduce = cub::BlockReduce<long, 64>; __shared__ Reduce::TempStorage storage; "
      "auto all = Reduce(storage).Sum(own); if (t == 0) out[blockIdx.x] = kind(all);",
      "__device__ int kind(long) { return 1; } __device__ int kind(long long) { return 2; }");
  subject.expect_same(kSteps);
  EXPECT_EQ(program(kSum).nvcc_errors(kSteps, {"-arch=sm_90"}), "");
}

// ptxas 13.0 gives several such instructions the wrong predicates.
TEST(WriteOut, NoMergedBlocksReductionIsUnderACondition) {
  const std::string merged = std::string(kSteps) + " merge(block.x,4)";
  EXPECT_THAT(program(kSum).tuned_code(merged),
              ::testing::ContainsRegex(R"(block_sum\[c\] = [A-Za-z_]*reduce_over_warp)"));
  program(kSum).expect_same(merged);
  const Subject own =
      program("const int all = __reduce_add_sync(0xffffffff, own % 9); if (t % 32 == 0) out[i / 32] = all;");
  EXPECT_THAT(own.tuned_code("merge(block.x,4)"), HasSubstr("all[c] = __reduce_add_sync("));
  own.expect_same("merge(block.x,4)");
  EXPECT_THAT(program("out[i] = __reduce_add_sync(0xffffffff, in[i]);").refusal("merge(block.x,4)"),
              HasSubstr("ptxas gets wrong"));
}

TEST(WriteOut, NorIsOneUnderTheUsersConditionForEachCopy) {
  EXPECT_THAT(program("int v = own % 9; if (t < 32) v = __reduce_add_sync(0xffffffff, v); out[i] = v;")
                  .refusal("specialize(block,64,1,1) merge(thread.x,2)"),
              HasSubstr("ptxas gets wrong"));
}

TEST(WriteOut, NoFunctorWithALoopRunsOnTheValuesOfABlockPastTheGridsEnd) {
  EXPECT_THAT(
      program(
          "using Reduce = cub::BlockReduce<int, 64>; __shared__ Reduce::TempStorage storage; "
          "const int all = Reduce(storage).Reduce(own, Odd()); if (t == 0) out[blockIdx.x] = all;",
          "struct Odd { __device__ int operator()(int a, int b) const { while (!(a & 1)) a >>= 1; return a | b; } };")
          .refusal("merge(block.x,4)"),
      HasSubstr("may depend on which thread runs it"));
}

}  // namespace
}  // namespace autotune::testing

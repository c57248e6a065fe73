#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// The body starts on line 6. Its sums are of whole numbers, and so exact. A block's last warp is not whole.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* sums, double* wide, const int* __restrict__ keys, int n) {{
  const int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  {}
}}
int main() {{
  for (int most = 1; most < 40; most *= 3)
    Kernel<<<3, dim3(12, 6)>>>(buffer_in<float>(200, 2, 2), buffer_in<double>(200, 3, 3), buffer_in<int>(300, 0, most), 200);
}})",
                             before, body));
}

TEST(AggregateSums, AddsUpTheActiveLanesThatHaveOneElement) {
  const Subject subject = program(R"(for (int k = 0; k < 6; ++k) {
    if ((i * 7 + k) % 5 < k - 1) continue;
    atomicAdd(&sums[k], i);
    atomicAdd(&sums[10 + keys[i]], 0.5f * k);
  }
  if (keys[i] % 2) put(sums + 60 + blockIdx.x, -keys[i + 1]);)",
                                  "__device__ void put(float* to, float value) { atomicAdd(to, value); }");
  EXPECT_THAT(subject.patched("aggregate-sums(atomics)"),
              AllOf(HasSubstr("add_in_warp(__activemask(), &sums[k], i);"),
                    HasSubstr("add_in_warp(__activemask(), to, value);"), HasSubstr("in another order")));
  subject.expect_same("aggregate-sums(atomics)");
  subject.expect_same("merge(block.x,2) aggregate-sums(atomics)");
  EXPECT_EQ(subject.nvcc_errors("aggregate-sums(atomics)", {"-std=c++14", "-arch=sm_75"}), "");
}

// Some warps are whole and agree, some have lanes that skip, and some differ in one of the elements.
TEST(AggregateSums, SharesTheShufflesOfAtomicsInARow) {
  for (const int count : {2, 3, 6, 11}) {
    std::string atomics;
    for (int each = 1; each < count; ++each) atomics += fmt::format("atomicAdd(&sums[k + {0}], i % 7 + {0});\n", each);
    const Subject subject = program(fmt::format(R"(for (int k = 0; k < 60; k += 20) {{
    if (k == 20 && i % 3 == 0) continue;
    const int key = k == 40 ? keys[i] : 0;
    {}atomicAdd(&sums[100 + key], 0.5 * i);
    atomicAdd(&in_block, i);
  }})",
                                                atomics),
                                    "__shared__ double in_block;");
    EXPECT_THAT(subject.patched("aggregate-sums(atomics)"),
                AllOf(HasSubstr("warp_atomic_adds(&sums[k + 1], i % 7 + 1,"),
                      HasSubstr("0.5 * i);\n    autotuned::add_in_warp(__activemask(), &in_block, i)")));
    subject.expect_same("aggregate-sums(atomics)");
    if (count == 6) {
      EXPECT_EQ(subject.nvcc_errors("aggregate-sums(atomics)", {"-std=c++14", "-arch=sm_75"}), "");
    }
  }
}

TEST(AggregateSums, KeepsAnAtomicBeforeWhatALaterOneReadsOrDoes) {
  for (const char* body : {"atomicAdd(sums, 1); atomicAdd(sums + 1, keys[i]);",
                           "int k = 0; atomicAdd(sums + k++, 1); atomicAdd(sums + k, 2);"}) {
    const Subject subject = program(body);
    EXPECT_THAT(subject.patched("aggregate-sums(atomics)"), Not(HasSubstr("warp_atomic_adds")));
    subject.expect_same("aggregate-sums(atomics)");
  }
}

TEST(AggregateSums, TakesAtomicsBetweenLabels) {
  program(
      "switch (keys[i] % 2) { case 0: ; atomicAdd(wide, 1); atomicAdd(wide + 1, i); default: atomicAdd(wide + 2, 2); }")
      .expect_same("aggregate-sums(atomics)");
}

TEST(AggregateSums, RefusesAtomicsWhoseOrderShows) {
  EXPECT_THAT(program("wide[i] = atomicAdd(sums, 1);").refusal("aggregate-sums(atomics)"),
              HasSubstr("leaves its result unused"));
  EXPECT_THAT(program("atomicAdd(sums, 1); atomicExch(sums + keys[i], 2);").refusal("aggregate-sums(atomics)"),
              HasSubstr("may see in which order"));
  EXPECT_THAT(program("atomicAdd(sums, 1); __threadfence();").refusal("aggregate-sums(atomics)"),
              HasSubstr("ties the threads together"));
}

TEST(PrivatizeSums, GathersFloatsInSharedMemory) {
  const Subject subject = program("atomicAdd(&sums[keys[i]], i % 9 - 4);");
  EXPECT_THAT(subject.patched("privatize-sums(sums,8)"), HasSubstr("__shared__ float sums_copy[8];"));
  subject.expect_same("privatize-sums(sums,8)");
  program("atomicAdd(wide, i);").expect_same("privatize-sums(wide,1)");
}

TEST(AtomicSums, AreLeftAloneByTheStepsThatKeepTheBits) {
  const Subject subject = program("atomicAdd(&sums[keys[i]], 1.0f);");
  EXPECT_THAT(subject.refusal("aggregate(atomics)"), Not("not refused"));
  EXPECT_THAT(subject.refusal("privatize(sums,8)"), HasSubstr("no table of integers"));
}

TEST(PrivatizeSums, KeepsTheSignOfAZero) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* sums) { atomicAdd(&sums[threadIdx.x % 2], threadIdx.x % 2 ? 0.0f : -0.0f); }
int main() {
  const float zeros[] = {-0.0f, -0.0f, -0.0f};
  float* sums = buffer<float>(3);
  cudaMemcpy(sums, zeros, sizeof zeros, cudaMemcpyHostToDevice);
  Kernel<<<1, 4>>>(sums);
})");
  subject.expect_same("privatize-sums(sums,3)");
  EXPECT_EQ(subject.nvcc_errors("privatize-sums(sums,3)", {}), "");
}

TEST(AtomicSums, LeaveABracedOperandAlone) {
  EXPECT_THAT(program("atomicAdd(sums, {2.0f});").refusal("aggregate-sums(atomics)"), HasSubstr("no atomicAdd"));
}

TEST(PrivatizeSums, HandsADoubleOverBeforeItsThreadUsesIt) {
  const Subject subject = program("atomicAdd(&wide[i], 2.0); wide[i] *= 3;");
  EXPECT_THAT(subject.tuned_code("privatize-sums(wide,64)"), HasSubstr("atomicExch("));
  subject.expect_same("privatize-sums(wide,64)");
}

}  // namespace
}  // namespace autotune::testing

#include <gmock/gmock.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const char* const kProgram = R"(#include "test_program.h"
__global__ void Kernel(float* const out, const float* in, volatile int* flag, int width, float scale) {
  const int at = blockIdx.x * width + 2 * threadIdx.x;
  const float re = in[at], im = in[at + 1];
  __syncthreads();
  out[at] = im * scale;
  out[at + 1] = re;
}
int main() {
  Kernel<<<2, 4>>>(buffer<float>(40), buffer<float>(40), nullptr, 10, 2);
  Kernel<<<2, 4>>>(buffer<float>(40), buffer<float>(40, 1), nullptr, 10, 2);
  Kernel<<<2, 4>>>(buffer<float>(40, 3), buffer<float>(40), nullptr, 10, 2);
  Kernel<<<2, 4>>>(buffer<float>(40), buffer<float>(40), nullptr, 9, 2);
  Kernel<<<2, 4>>>(buffer<float>(40) + 20, buffer<float>(40, 2) + 20, nullptr, -10, 2);
})";

TEST(Align, AssumesOnlyWhatTheHostHasChecked) {
  const Subject subject(kProgram);
  const char* recipe = "align(in,8) align(out,8) align(width,2)";
  EXPECT_THAT(subject.tuned_code(recipe),
              AllOf(HasSubstr("assume_aligned<8>(in);"), HasSubstr("assume_multiple<2>(width);"),
                    HasSubstr("is_multiple(in, 8) && is_multiple(out, 8) && is_multiple(width, 2)")));
  EXPECT_THAT(subject.expect_same(recipe).kernels,
              ElementsAre("Kernel_tuned", "Kernel", "Kernel", "Kernel", "Kernel_tuned"));
  subject.expect_same("merge(block.x,2) align(in,8)");
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-std=c++14"}), "");
}

TEST(Align, CompilesWhereTheParametersHaveOtherTypes) {
  const Subject subject(R"(#include <type_traits>
struct Row { float* p; __host__ __device__ Row(float* q) : p(q) {} __device__ float& operator[](int i) const { return p[i]; } };
#ifndef PLAIN
#define PLAIN 1
#endif
using Number = std::conditional<PLAIN, int, float>::type;
using Data = std::conditional<PLAIN, float*, Row>::type;
__global__ void Kernel(Data x, Number n) { x[int(threadIdx.x * n)] += 1; }
void run(float* x) { Kernel<<<1, 4>>>(x, 4); })");
  EXPECT_EQ(subject.nvcc_errors("align(n,4) align(x,16)", {"-DPLAIN=0"}), "");
}

TEST(Align, TakesOnlyPowersOfTwoForPointersAndIntegers) {
  const Subject subject(kProgram);
  for (const char* recipe : {"align(in,12)", "align(in,32)", "align(scale,4)", "align(flag,8)", "align(at,2)"})
    EXPECT_THROW(subject.tuned_code(recipe), rewriter::InputError) << recipe;
}

TEST(Align, SmallerLaunchesAreTimedOnlyWithSizesThatItTakes) {
  const Subject subject(R"(__global__ void Kernel(float* x, int n) {
  for (int j = 0; j < n; ++j) x[threadIdx.x * n + j] *= 2;
})");
  const rewriter::ModelLaunch launch{{.block = {32}}, {std::vector<std::byte>(8), {std::byte{64}, {}, {}, {}}}};
  const LaunchRule rule = subject.kernel().device_code(rewriter::parse_recipe("align(n,4)"), launch).rule;
  EXPECT_EQ(subject.kernel().dimensions(launch, rule).at(0).granule, 4);
}

}  // namespace
}  // namespace autotune::testing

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
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("__builtin_assume_aligned(in, 8)"), HasSubstr("__builtin_assume((width & 1) == 0);"),
                    HasSubstr("size_t(in) % 8 == 0 && size_t(out) % 8 == 0 && width % 2 == 0")));
  EXPECT_THAT(subject.expect_same(recipe).kernels,
              ElementsAre("Kernel_tuned", "Kernel", "Kernel", "Kernel", "Kernel_tuned"));
  subject.expect_same("merge(block.x,2) align(in,8)");
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-std=c++14"}), "");
}

TEST(Align, TakesOnlyPowersOfTwoForPointersAndIntegers) {
  const Subject subject(kProgram);
  for (const char* recipe : {"align(in,12)", "align(in,32)", "align(scale,4)", "align(flag,8)", "align(at,2)"})
    EXPECT_THROW(subject.patched(recipe), rewriter::InputError) << recipe;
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

#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string program(const std::string& head, int sums = 40) {
  return fmt::format(R"(#include "test_program.h"
{0} Kernel(float* y, const float* x, int n) {{
  float sums[{1}] = {{}};
  for (int k = 0; k < n; ++k) {{
    #pragma unroll
    for (int c = 0; c < {1}; ++c) sums[c] += x[k + c] * threadIdx.x;
  }}
  #pragma unroll
  for (int c = 0; c < {1}; ++c) y[threadIdx.x * {1} + c] = sums[c];
}}
int main() {{
  Kernel<<<1, 128>>>(buffer<float>(128 * {1}), buffer<float>(50), 3);
  Kernel<<<1, 200>>>(buffer<float>(200 * {1}), buffer<float>(50), 3);
}})",
                     head, sums);
}

constexpr const char* kRecipe = "specialize(block,128,1,1) launch-bounds(16)";

constexpr const char* kBounds = R"(
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
__launch_bounds__(128, 16)
#else
__launch_bounds__(128)
#endif
)";

TEST(LaunchBounds, LimitsTheTunedKernelsRegisters) {
  const Subject subject(program("__global__ void"));
  EXPECT_THAT(subject.proposals(), Contains(kRecipe));
  EXPECT_THAT(subject.patched(kRecipe), AllOf(HasSubstr("__global__ void Kernel("),
                                              HasSubstr(std::string("__global__ void") + kBounds + "Kernel_tuned(")));
  EXPECT_THAT(subject.patched("specialize(block,128,1,1) launch-bounds(8)"),
              HasSubstr("__global__ void __launch_bounds__(128, 8) Kernel_tuned("));
  EXPECT_THAT(subject.compile(kRecipe), HasSubstr("Used 32 registers"));
  EXPECT_THAT(subject.expect_same(kRecipe).kernels, ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_THROW(subject.patched("launch-bounds(2)"), rewriter::InputError);
  EXPECT_THAT(Subject(program("__global__ void", 2)).proposals(), Not(Contains(HasSubstr("launch-bounds"))));
}

TEST(LaunchBounds, ReplacesTheUsersOwn) {
  const Subject subject(program("__global__ __launch_bounds__((128 + 128), 1) void"));
  EXPECT_THAT(subject.patched(kRecipe), HasSubstr(std::string("__global__") + kBounds + "void Kernel_tuned("));
  EXPECT_THAT(Subject(program("#define BOUNDS __launch_bounds__(1024)\n__global__ void BOUNDS")).refusal(kRecipe),
              HasSubstr("a macro or another declaration"));
}

}  // namespace
}  // namespace autotune::testing

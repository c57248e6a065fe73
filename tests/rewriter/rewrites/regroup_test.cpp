#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Each thread adds to an element of its own, so one that runs twice or never shows. The last three launches have a
// width that is zero, negative and too large for a band.
Subject program(const std::string& body = "", const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
struct Image {{ size_t channels; int unread; }}; {}
__global__ void Kernel(int* out, int n, int width, Image image) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= n) return;
  {}
  out[row * n + i] += width % 7 + int(image.channels) + threadIdx.x * 3 + blockIdx.x * 5 + gridDim.x;
}}
int main() {{
  const int widths[] = {{1, 5, 64, 0, -3, 1 << 30}};
  for (int width : widths)
    Kernel<<<dim3(9, 2), dim3(6, 2)>>>(buffer<int>(4 * 52), 52, width, Image{{2, 0}});
}})",
                             before, body));
}

TEST(Regroup, GivesEachThreadOnePlaceWhateverTheWidth) {
  const Subject subject = program();
  EXPECT_THAT(subject.patched("regroup(width,4)"),
              AllOf(HasSubstr("const unsigned band = rows * columns;"), HasSubstr("const int i = regrouped,"),
                    HasSubstr("width > 0"), HasSubstr("double(width) * 4 <= 0x7fffffff")));
  EXPECT_THAT(subject.expect_same("regroup(width,4)").kernels,
              ElementsAre("Kernel_tuned", "Kernel_tuned", "Kernel_tuned", "Kernel", "Kernel", "Kernel"));
  const std::string with_runs = "regroup(width,3,image.channels) divide(arguments)";
  subject.expect_same(with_runs);
  EXPECT_EQ(subject.nvcc_errors(with_runs, {"-std=c++14"}), "");
}

TEST(Regroup, CombinesWithOtherStepsThatMoveThreads) {
  const Subject subject = program();
  for (const char* recipe : {"specialize(block,6,2,1) block-shape(5,3,1) regroup(2*width,2) merge(block.x,2)",
                             "remap(y) regroup(2,2) merge(x,2)", "specialize(block,6,2,1) regroup(3,5,2) pack(x,4)"})
    subject.expect_same(recipe);
}

TEST(Regroup, ReadsTheArgumentBeforeTheKernelChangesOrHidesIt) {
  program("width /= 2; { const int width = 3, rows = 2, flat = 1; out[row * n + i] *= width + rows + flat + AT; }",
          "\n#define AT (blockIdx.x * blockDim.x + threadIdx.x)")
      .expect_same("regroup(width,2)");
}

TEST(Regroup, RefusesThreadsThatWorkTogetherAndSizesThatItCannotName) {
  EXPECT_THAT(program("__syncthreads();").refusal("regroup(4,4)"), HasSubstr("ties the threads together"));
  EXPECT_THAT(program("__shared__ int s[6]; s[threadIdx.x] = 1;").refusal("regroup(4,4)"), HasSubstr("is shared"));
  const Subject subject = program();
  EXPECT_THAT(subject.refusal("regroup(image.unread,4)"), HasSubstr("does not read 'image.unread'"));
  EXPECT_THAT(subject.refusal("regroup(4194304,256,4)"), HasSubstr("more threads than a grid"));
  for (const char* recipe : {"regroup(out,4)", "regroup(0,4)", "regroup(width*,4)", "regroup(4,1)"})
    EXPECT_THROW(subject.patched(recipe), rewriter::InputError) << recipe;
}

}  // namespace
}  // namespace autotune::testing

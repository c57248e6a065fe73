// What the tree must know of code that it does not show, seen through merge, which needs independent threads.
#include <cstdlib>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

std::string refusal(const std::string& declarations, const std::string& value) {
  return Subject(declarations + "\n__global__ void Kernel(float* out) { out[threadIdx.x] = " + value +
                 "; }\nvoid launch() { Kernel<<<1, 32>>>(nullptr); }")
      .refusal("merge(x,2)");
}

TEST(Tree, TheToolkitsMathIsPure) {
  EXPECT_EQ(refusal("#include <cmath>", "std::sqrt(2.0f) + __expf(1) + min(1, 2) + make_float2(1, 2).x + fabs(1.0)"),
            "not refused");
}

TEST(Tree, AnotherLibrarysFunctionMayDoAnything) {
  const TempFolder installed;
  installed.write("library.h", "__device__ inline int lane_of_library() { return threadIdx.x % 32; }");
  setenv("CPLUS_INCLUDE_PATH", installed.path().c_str(), 1);
  EXPECT_THAT(refusal("#include <library.h>", "lane_of_library()"),
              HasSubstr("lane_of_library may depend on which thread"));
  unsetenv("CPLUS_INCLUDE_PATH");
}

TEST(Tree, APositionMayBeAMacrosArgument) {
  EXPECT_EQ(refusal("#define SQUARE(a) ((a) * (a))", "SQUARE(threadIdx.x)"), "not refused");
}

TEST(Tree, AccessesThroughMacrosOfOneValueAreOnlyForThatValue) {
  const Subject subject(R"(#include "test_program.h"
#define FROM 0
#define TO 0
#define AT(k) (y[k])
__global__ void Kernel(float* y) { const int i = threadIdx.x; AT(i + TO) = AT(i + FROM) + 1; }
int main() { Kernel<<<1, 32>>>(buffer<float>(32)); })");
  EXPECT_THAT(subject.patched("merge(x,4) vectorize(threads)"), HasSubstr("is_as_tuned = TO == 0 && FROM == 0;"));
  subject.expect_same("merge(x,4) vectorize(threads)");
}

TEST(Tree, ADefaultArgumentOrMemberInitialiserIsSeen) {
  EXPECT_NE(refusal("__device__ int place(int t = threadIdx.x) { return t; }", "place()"), "not refused");
  EXPECT_THAT(refusal("struct Me { int t; __device__ Me() : t(threadIdx.x) {} };", "Me().t"), HasSubstr("threadIdx.x"));
}

TEST(Tree, AConstantMayUseAllSixtyFourBits) {
  EXPECT_EQ(refusal("", "0xfff8000000000000ULL >> threadIdx.x"), "not refused");
}

TEST(Tree, RecursionIsNotFollowed) {
  EXPECT_THAT(refusal("__device__ int down(int n) { return n ? down(n - 1) : 0; }", "down(3)"), HasSubstr("recursive"));
}

}  // namespace
}  // namespace autotune::testing

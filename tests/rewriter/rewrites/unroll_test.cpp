#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// `before` is on line 2, and the body starts on line 5.
std::string program(const std::string& body, const std::string& before = "") {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, const float* x, int n) {{
  float sum = 0;
  {}
  y[threadIdx.x] = sum;
}}
int main() {{ Kernel<<<1, 4>>>(buffer<float>(4), buffer<float>(400), 37); }})",
                     before, body);
}

TEST(Unroll, IsProposedForTheHotInnermostLoop) {
  const Subject subject(program(R"(for (int warm = 0; warm < 3; ++warm) sum += x[warm];
  for (int row = 0; row < n; ++row)
    for (int k = threadIdx.x; k < n; k += 4) sum += x[row + k];)"));
  EXPECT_THAT(subject.proposals(), AllOf(Contains("unroll(k@7,8)"), Not(Contains(HasSubstr("unroll(row"))),
                                         Not(Contains(HasSubstr("unroll(warm")))));
  EXPECT_THAT(subject.tuned_code("unroll(k@7,8)"), HasSubstr("{\n    #pragma unroll 8\n    for (int k = threadIdx.x;"));
  subject.expect_same("unroll(k@7,8)");
}

TEST(Unroll, ReplacesAPragmaAndReachesIntoFunctions) {
  const Subject subject(
      program("const float* p = x;\n#pragma unroll 2\n  while (p < x + n) sum += mix(*p++);",
              "__device__ float mix(float v) { for (int r = 0; r < 40; ++r) v = v * v - r * 0.01f * v; "
              "\n\nreturn v; }"));
  EXPECT_THAT(subject.proposals(), Contains("unroll(r@2,full)"));
  const std::string both = "unroll(p@9,4) unroll(r@2,full)";
  EXPECT_THAT(
      subject.tuned_code(both),
      AllOf(HasSubstr("#pragma unroll 4\n  while (p < x + n) sum += mix_unrolled(*p++);"), Not(HasSubstr("unroll 2"))));
  subject.expect_same(both);
  EXPECT_THAT(subject.refusal("unroll(p@9,2)"), HasSubstr("has that pragma already"));
  EXPECT_THAT(subject.refusal("unroll(q@9,2)"), HasSubstr("there is no loop q@9"));
}

TEST(Unroll, TakesTheWideLoopAndLeavesItsTail) {
  const Subject subject(program("for (int j = 0; j < n; ++j) sum += x[j];"));
  EXPECT_THAT(subject.proposals("vectorize(j@5,4)"), Contains("vectorize(j@5,4) unroll(j@5,8)"));
  const std::string text = subject.tuned_code("vectorize(j@5,4) unroll(j@5,8)");
  EXPECT_EQ(text.find("unroll 8"), text.rfind("unroll 8"));
  EXPECT_LT(text.find("unroll 8"), text.find("j += 4"));
}

}  // namespace
}  // namespace autotune::testing

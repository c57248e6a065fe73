#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Subject program(const std::string& body) {
  return Subject(R"(#include "test_program.h"
__host__ __device__ constexpr double cross(double a, double b) { return a * a - (b * 3); }
__global__ void Kernel(float* out, const float* in) {
  const int i = threadIdx.x;
  )" + body + R"(
}
int main() { Kernel<<<1, 32>>>(buffer<float>(32), buffer<float>(64)); })");
}

TEST(RoundProduct, RoundsOneOfTwoProductsInTheKernelAndItsHelpers) {
  const Subject subject = program("out[i] = in[i] * 2 + i * in[i + 1]; out[i] += cross(in[i], in[0]);");
  EXPECT_THAT(subject.tuned_code("round-product(second)"), AllOf(HasSubstr("in[i] * 2 + rounded_product(i, in[i + 1])"),
                                                                 HasSubstr("a * a - rounded_double_product(b, 3)")));
  subject.expect_same("round-product(first)");
  subject.expect_same("round-product(second)");
}

TEST(RoundProduct, KeepsConstantsConstantAndHostFunctionsCallable) {
  const Subject subject =
      program("constexpr float a = 0.5f, c = a * a + a * 3, d = cross(1, 2); out[i] = cross(in[i], c) + d;");
  subject.expect_same("round-product(first)");
  EXPECT_EQ(subject.nvcc_errors("round-product(first)", {"-std=c++14"}), "");
}

TEST(RoundProduct, LeavesIntegersAndSingleProducts) {
  EXPECT_THAT(program("out[i * 1 + i * 0] = in[i] * 2 + 1;").refusal("round-product(first)"),
              HasSubstr("adds no two products"));
}

}  // namespace
}  // namespace autotune::testing

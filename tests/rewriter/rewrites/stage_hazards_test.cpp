#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr const char* kStage = "specialize(block,4,4,1) stage(j@7,4)";

// The loop is on line 7, under the condition and after the statements.
Subject product(const std::string& condition, const std::string& statements, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* C, const float* A, const float* B, int n, float scale) {{
  const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if ({}) {{
    {}
    for (int j = 0; j < n; ++j) sum += A[row * n + j] * B[j * 12 + col];
    C[row * 12 + col] = sum;
  }}
}}
int main() {{ Kernel<<<dim3(3, 2), dim3(4, 4)>>>(buffer<float>(96), buffer<float>(72), buffer<float>(108), 9, 0.5f); }})",
                             before, condition, statements));
}

void expect_tuned(const Subject& subject) {
  EXPECT_THAT(subject.expect_same(kStage).kernels, Contains("Kernel_tuned"));
}

TEST(StageHazards, VotesOnTheTruthOfANumber) { expect_tuned(product("scale", "float sum = 0;")); }

TEST(StageHazards, RepeatsNoConditionWhereItsNamesAreHidden) {
  expect_tuned(
      product("row < kRows && col < n", "const int kRows = 2; float sum = kRows;", "constexpr int kRows = 7;"));
}

TEST(StageHazards, GivesLeftOutThreadsValuesOfTheRightType) {
  expect_tuned(product("col < n", "Sign sign = Sign(B[col] > 0); float sum = sign;", "enum Sign { kMinus, kPlus };"));
  EXPECT_THAT(product("col < n", "float sum{B[col]};").refusal(kStage), HasSubstr("'sum' cannot be declared"));
}

TEST(StageHazards, FetchesNoTextureInLeftOutThreads) {
  const Subject subject = product(
      "col < n", "auto texture = ((const cudaTextureObject_t*)B)[col]; float sum = tex1Dfetch<float>(texture, 0);");
  EXPECT_THAT(subject.patched(kStage), HasSubstr("col < n ? tex1Dfetch"));
}

}  // namespace
}  // namespace autotune::testing

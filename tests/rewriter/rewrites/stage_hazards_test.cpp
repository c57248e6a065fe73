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

// The block shares a scale before the loop, which is on line 9, and its sums after it.
Subject with_own_barriers(const std::string& before_loop) {
  return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(float* C, const float* A, const float* B, int n) {{
  __shared__ float scale[4], sums[4][4];
  const int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * 4 + x;
  if (y == 0) scale[x] = A[x];
  __syncthreads();
  float sum = 0;
  {}
  if (col < n) for (int j = 0; j < n; ++j) sum += A[y * n + j] * B[j * 12 + col] * scale[j % 4];
  sums[y][x] = sum;
  __syncthreads();
  C[y * 12 + col] = sums[x][y];
}}
int main() {{ Kernel<<<3, dim3(4, 4)>>>(buffer<float>(48), buffer<float>(36), buffer<float>(108), 9); }})",
                             before_loop));
}

TEST(StageHazards, TakesBarriersOnlyOutsideWhatItMasks) {
  const std::string recipe = "specialize(block,4,4,1) stage(j@9,4)";
  with_own_barriers("").expect_same(recipe);
  EXPECT_THAT(with_own_barriers("if (col > n) return;").refusal(recipe), HasSubstr("ties the threads together"));
}

// The loop is on line 6, and adds `term`. Rows share `operands[j * 12 + col]`, and some columns are left out.
Subject with_operands(const std::string& type, const std::string& term) {
  return Subject(fmt::format(R"(#include "test_program.h"
enum Sign {{ kMinus, kPlus }}; enum class Weight : short {{ kNone, kFull }};
__global__ void Kernel(float* C, const {0}* operands, int n) {{
  const int col = blockIdx.x * blockDim.x + threadIdx.x, row = threadIdx.y;
  if (col < n) {{ float sum = row;
    for (int j = 0; j < n; ++j) sum += {1};
    C[row * 12 + col] = sum;
  }}
}}
int main() {{ Kernel<<<3, dim3(4, 4)>>>(buffer<float>(48), (const {0}*)buffer_in<short>(432, 0, 1), 9); }})",
                             type, term));
}

constexpr const char* kStageOperands = "specialize(block,4,4,1) stage(j@6,8)";

TEST(StageHazards, FillsATileOfEnumsWithoutAZero) {
  for (const char* type : {"Sign", "Weight"}) {
    const Subject subject = with_operands(type, "int(operands[j * 12 + col]) + j");
    EXPECT_THAT(subject.patched(kStageOperands), HasSubstr(fmt::format("{} operands_tile[", type)));
    EXPECT_THAT(subject.expect_same(kStageOperands).kernels, Contains("Kernel_tuned"));
  }
}

TEST(StageHazards, UsesAStagedTextureObjectOnlyInActiveThreads) {
  const Subject subject = with_operands("cudaTextureObject_t", "tex1Dfetch<float>(operands[j * 12 + col], row)");
  EXPECT_THAT(
      subject.patched(kStageOperands),
      ::testing::ContainsRegex(
          R"(if \(col < n\)[^;]*for \(int ahead = 0; ahead < tile_depth; \+\+ahead\)[^;]*tex1Dfetch<float>\(operands_tile)"));
  subject.compile(kStageOperands);
}

TEST(StageHazards, MasksAnEdgeOfSeveralAxesOnlyIfNoOperandFollowsThem) {
  const auto distances = [](const std::string& weight) {
    return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(float* out, const float* points, const float* weights, int n, int d) {{
  const int p = blockIdx.y * 8 + threadIdx.x;
  if (p < n) {{
    float sum = blockIdx.x;
    for (int j = 0; j < d; ++j) sum += points[p * d + j] * weights[{}];
    out[blockIdx.x * n + p] = sum;
  }}
}}
int main() {{ Kernel<<<dim3(3, 4), 8>>>(buffer<float>(33), buffer<float>(66), buffer<float>(12), 11, 6); }})",
                               weight));
  };
  const std::string recipe = "specialize(block,8,1,1) stage(j@6,4)";
  const Subject masked = distances("j");
  EXPECT_THAT(masked.patched(recipe), ::testing::Not(HasSubstr("__syncthreads_and(")));
  masked.expect_same(recipe + " merge(block.x,2) merge(block.y,4)");
  const Subject voted = distances("blockIdx.y * d + j");
  EXPECT_THAT(voted.patched(recipe), ::testing::AllOf(HasSubstr("__syncthreads_and("), HasSubstr("weights_tile")));
  voted.expect_same(recipe + " merge(block.y,4)");
}

// The statement is in a loop on line 5.
Subject walking(const std::string& statement) {
  return Subject(fmt::format(R"(#include "test_program.h"
struct Bits {{ unsigned low : 12, high : 20; __device__ int sum() const {{ return low + high; }} }};
__global__ void Kernel(int* out, Bits* bits, const int* in, int n) {{
  const int i = threadIdx.x; int sum = 0;
  for (int j = 0; j < n; ++j) {}
  out[i] = sum;
}}
int main() {{ Kernel<<<1, 8>>>(buffer<int>(8), (Bits*)buffer_in<int>(88, 0, 9999), buffer_in<int>(88, 0, 99), 11); }})",
                             statement));
}

constexpr const char* kStageWalk = "specialize(block,8,1,1) stage(j@5,4)";

TEST(StageHazards, StagesWhatIsLoadedThroughTheReadOnlyCache) {
  for (const char* load : {"__ldg(&in[j])", "__ldg(in + j)", "__ldg(&in[i * n + j])"}) {
    const Subject subject = walking(fmt::format("sum += {};", load));
    EXPECT_THAT(subject.patched(kStageWalk), HasSubstr("in_tile")) << load;
    subject.expect_same(kStageWalk);
  }
}

TEST(StageHazards, LeavesBitFieldsAndAMethodsObjectInPlace) {
  for (const char* term : {"(bits[j].low - 5000) / 4", "(bits + j)->sum()"}) {
    const Subject subject = walking(fmt::format("sum += {} + in[j];", term));
    EXPECT_THAT(subject.patched(kStageWalk), ::testing::Not(HasSubstr("bits_tile"))) << term;
    subject.expect_same(kStageWalk);
  }
  EXPECT_THAT(walking("bits[i * n + j].low += 4000;").refusal(kStageWalk), HasSubstr("there is no loop"));
  EXPECT_THAT(walking("bits[i * n + j].low = in[i * n + j];").refusal(kStageWalk), HasSubstr("may overlap"));
}

}  // namespace
}  // namespace autotune::testing

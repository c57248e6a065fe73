#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// `before` is on line 2, and the body starts on line 6. A ragged grid runs loops of several lengths. Then one thread
// runs alone, with `out` at each place in `in`, and with steps that are negative, zero and positive.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in, const int* __restrict__ keys, int size, int n, int step) {{
  const int i = (blockIdx.z * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= size) return;
  {}
}}
int main() {{
  const int* keys = buffer_in<int>(64, 0, 4);
  for (int n = -1; n < 12; n += 3)
    Kernel<<<dim3(2, 1, 2), 4>>>(buffer<float>(600), buffer<float>(600), keys, 13, n, 13);
  for (int shift = -9; shift < 10; ++shift) {{
    for (int step = -2; step < 3; ++step) {{
      float* all = buffer<float>(200) + 100;
      Kernel<<<1, 1>>>(all + shift, all, keys, 1, 7, step);
    }}
  }}
}})",
                             before, body));
}

TEST(Spread, SharesTheLastLoopAmongBlocksWhereItsIterationsAreApart) {
  const Subject subject = program("for (int j = 0; j < n; ++j) out[j * step + i] = in[j] * 2 + gridDim.z;");
  EXPECT_THAT(subject.tuned_code("spread(j@6,4)"),
              AllOf(::testing::Not(HasSubstr("trip")), HasSubstr("for (int j = part; j < n; j += parts)"),
                    HasSubstr("if (part == 0)"), HasSubstr("grid.z <= 16383"),
                    HasSubstr("tuned_grid(grid.x, grid.y, grid.z * 4)")));
  for (const char* recipe : {"spread(j@6,4)", "spread(j@6,3,y) remap(y) merge(y,2)",
                             "specialize(block,4,1,1) spread(j@6,3) block-shape(2,1,2) merge(block.z,2) pack(z,2)"})
    subject.expect_same(recipe);
  EXPECT_EQ(subject.nvcc_errors("spread(j@6,4)", {"-std=c++14"}), "");
}

TEST(Spread, TakesStridesWalkersAndScratchVariables) {
  for (const char* body :
       {"for (int j = n; j >= 0; j -= 2) { if (keys[j] == 1) continue; out[j * step + i] += in[j]; }",
        "float* p = out + i; for (size_t j = 0; j < size_t(n + 1); ++j, p += step) *p = in[j] + j;",
        "float t; const int trip = keys[i], part = 2; if (trip > 0) { for (unsigned j = 1; j <= n + 1u; j += trip) {"
        " t = in[j]; for (int k = 0; k < part; ++k) out[(j * size + i) * 2 + k] = t + k; } return; }",
        "for (int j = -2; j < n + 1u; ++j) out[(j + 2) * size + i] = 1;"})
    program(body).expect_same("spread(j@6,3)");
}

TEST(Spread, LeavesAWrappingIndexAndARecurrenceToOneBlock) {
  program("for (unsigned j = 0; j < n + 1u; ++j) (out - 20)[20 + j * unsigned(step) + i] = in[j];")
      .expect_same("spread(j@6,3)");
  program("for (int j = 1; j < n; ++j) out[j * size + i] += out[j * size + i - step * size * (size == 1)];")
      .expect_same("spread(j@6,3)");
}

TEST(Spread, KeepsSharedMemoryThatIsFilledBeforeTheLoop) {
  program(R"(__shared__ int scale[4];
  scale[threadIdx.x] = keys[i];
  __syncthreads();
  rows(out + i, in, n, step, scale[0]);)",
          "__device__ void rows(float* to, const float* from, int n, int step, int by) {"
          " for (int j = 0; j < n; ++j) to[j * step] = from[j] * by; }")
      .expect_same("spread(j@2,4)");
}

TEST(Spread, RunsTheOriginalWhereTheGridCannotGrow) {
  const Subject subject(R"(#include "test_program.h"
__global__ void Kernel(float* out, int n) { for (int j = 0; j < n; ++j) out[blockIdx.y * n + j] += j; }
int main() { for (unsigned y = 15; y < 17; ++y) Kernel<<<dim3(1, y), 1>>>(buffer<float>(48), 3); })");
  EXPECT_THAT(subject.expect_same("spread(j@2,4096,y)").kernels, ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_THROW(subject.tuned_code("spread(j@2,4,x)"), rewriter::InputError);
}

TEST(Spread, RefusesWhatBlocksCannotShare) {
  const std::string loop = "for (int j = 0; j < n; ++j) ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {loop + "out[j] = 1; out[0] = 2;", "goes on after the loop"},
      {"out[i] = 0; " + loop + "out[j + 1] = 1;", "written outside the loop"},
      {"const float first = in[0]; " + loop + "out[j] = first;", "may write what is read from 'in'"},
      {"float sum = 0; " + loop + "out[j] = sum += in[j];", "hands 'sum' to the next"},
      {"float t[2] = {}, *p = t; " + loop + "{ out[j] = *p; t[0] = j; }", "hands 't' to the next"},
      {"int t = 0; " + loop + "out[t = j, j] = t;", "hands 't' to the next"},
      {loop + "out[j + 1] = out[j];", "same element of 'out'"},
      {loop + "out[keys[j]] = j;", "same element of 'out'"},
      {loop + "out[j * 0x80000000u * 2u] = j;", "same element of 'out'"},
      {loop + "out[j] = in[keys[j]];", "cannot be checked"},
      {loop + "{ if (keys[j]) break; out[j] = 1; }", "may end early"},
      {loop + "{ out[j] = 1; __syncthreads(); }", "ties the threads together"},
      {loop + "{ out[j + i] = i; __syncwarp(); }", "ties the threads together"},
      {loop + "atomicAdd(out + j, 1.0f);", "how often"}};
  for (const auto& [body, cause] : cases) EXPECT_THAT(program(body).refusal("spread(j@6,4)"), HasSubstr(cause)) << body;
}

TEST(Spread, RefusesExchangesThatCouldMeetInOtherIterations) {
  for (const char* body :
       {"for (int j = 0; j < n; ++j) if ((i + j) % 2) out[j * size + i] = __shfl_xor_sync(3, in[j], 1);",
        "for (int j = 0; j < i; ++j) out[j * size + i] = __shfl_xor_sync(3, in[j], 1);"})
    EXPECT_THAT(program(body).refusal("spread(j@6,2)"), HasSubstr("ties the threads together"));
}

}  // namespace
}  // namespace autotune::testing

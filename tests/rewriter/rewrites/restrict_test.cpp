#include <fmt/format.h>

#include <cstring>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kGather =
    "for (int j = 0; j < n; ++j) out[j * 8 + threadIdx.x] = in[keys[j] + threadIdx.x] + (extra ? extra[j] : 1);";

// The body is on line 4.
Subject program(const std::string& body, const std::string& launches, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(const float* in, float* out, const int* keys, const float* extra, int n) {{
  {}
}}
int main() {{
  float *x = buffer<float>(200), *y = buffer<float>(200);
  const int* keys = buffer_in<int>(9, 0, 3);
  {}
}})",
                             before, body, launches));
}

TEST(Restrict, LetsALoopThatGathersBeSpread) {
  const Subject subject = program(kGather, R"(Kernel<<<1, 8>>>(x, y, keys, x + 3, 9);
  Kernel<<<1, 8>>>(x + 1, y + 7, keys, nullptr, 9);
  Kernel<<<1, 1>>>(x, x + 1, keys, nullptr, 9);
  Kernel<<<1, 1>>>(x, y + 20, keys, y + 19, 9);)");
  EXPECT_THAT(subject.refusal("spread(j@4,3)"), HasSubstr("may overlap"));
  const char* recipe = "restrict(pointers) spread(j@4,3)";
  EXPECT_THAT(subject.patched(recipe), HasSubstr("in_own_allocations(1, out, in, keys, extra)"));
  EXPECT_THAT(subject.expect_same(recipe).kernels, ElementsAre("Kernel_tuned", "Kernel_tuned", "Kernel", "Kernel"));
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-std=c++14"}), "");
}

TEST(Restrict, LeavesMemoryThatTheDriverDoesNotKnowToTheOriginal) {
  program(kGather, "static float own[200]; Kernel<<<1, 8>>>(own, y, keys, x, 9);")
      .expect_fallback("restrict(pointers)");
}

TEST(Restrict, SaysNothingOfVariablesOrOfPointersInMemory) {
  EXPECT_THAT(program("for (int j = 0; j < n; ++j) out[j] = in[j] + table[keys[j]];", "", "__device__ float table[9];")
                  .refusal("restrict(pointers) spread(j@4,3)"),
              HasSubstr("'table'"));
  EXPECT_THAT(
      program("for (int j = 0; j < n; ++j) out[j] = in[j] + rows[0][keys[j]];", "", "__constant__ float* rows[2];")
          .refusal("restrict(pointers) spread(j@4,3)"),
      HasSubstr("may overlap"));
  EXPECT_THAT(program("out[threadIdx.x] *= n;", "").refusal("restrict(pointers)"), HasSubstr("no pointer"));
}

TEST(Restrict, TrustsOnlyThePairsThatItHasCompared) {
  const Subject subject = program(
      "const float x = extra[threadIdx.x] + in[threadIdx.x ^ 1]; __syncthreads(); *pick((float*)extra, out, true) = x; "
      "out[threadIdx.x] = x;",
      "",
      "__device__ float* pick(float* p, float* q, bool first) { if (first) return p + threadIdx.x; return q + "
      "threadIdx.x; }");
  EXPECT_THAT(subject.refusal("specialize(block,8,1,1) restrict(pointers) drop(barriers)"),
              HasSubstr("another thread"));
}

TEST(Restrict, TakesNeitherReferencesNorAddressesInIntegers) {
  EXPECT_THAT(program("out[0] = *(const float*)((size_t)in + n);", "").refusal("restrict(pointers)"),
              HasSubstr("made from an integer"));
  EXPECT_THAT(Subject("__global__ void Kernel(int& sum, const int* in) { (&sum)[in[0]] = in[1]; }")
                  .refusal("restrict(pointers)"),
              HasSubstr("no pointer"));
}

TEST(Restrict, ItsHelperSurvivesTheUsersMacros) {
  program(kGather, "Kernel<<<1, 8>>>(x, y, keys, x, 9);", "#define found 1\n#define written 2")
      .expect_same("restrict(pointers)");
}

TEST(Restrict, APointerToTheStartOfAnAllocationMayBeTheEndOfAnother) {
  const LaunchRule rule{
      .apart = {{.parameter = 0, .bytes = 8}, {.parameter = 1, .bytes = 8}, {.parameter = 2, .bytes = 8}},
      .written = 1};
  const auto finds_apart = [&](std::initializer_list<std::uint64_t> pointers) {
    Arguments arguments;
    for (const std::uint64_t pointer : pointers) std::memcpy(arguments.emplace_back(8).data(), &pointer, 8);
    return rule.finds_apart(arguments, {{100, 200}, {200, 300}, {400, 500}});
  };
  EXPECT_TRUE(finds_apart({100, 400, 400}));
  EXPECT_TRUE(finds_apart({100, 204, 0}));
  EXPECT_TRUE(finds_apart({400, 100, 200}));
  EXPECT_FALSE(finds_apart({100, 400, 200}));
  EXPECT_FALSE(finds_apart({200, 400, 100}));
  EXPECT_FALSE(finds_apart({100, 400, 199}));
  EXPECT_FALSE(finds_apart({100, 400, 350}));
}

}  // namespace
}  // namespace autotune::testing

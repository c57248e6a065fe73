#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

constexpr const char* kPairs = "merge(block.x,2)";

void expect_tuned(const Subject& subject, const std::string& recipe) {
  SCOPED_TRACE(recipe);
  EXPECT_THAT(subject.expect_same(recipe).kernels, Contains("Kernel_tuned"));
}

// Three blocks along x leave one copy of a pair past the grid's end.
Subject program(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* out, const float* in, int n) {{
  const int col = blockIdx.x * blockDim.x + threadIdx.x, i = (blockIdx.y * blockDim.y + threadIdx.y) * 24 + col;
  {}
}}
int main() {{ Kernel<<<dim3(3, 2), dim3(8, 2)>>>(buffer<float>(96), buffer<float>(96), 11); }})",
                             before, body));
}

TEST(MergeHazards, LaunchesARemappedBlockThatGetsItsOldShapeBack) {
  expect_tuned(program("out[i] = in[i];"), "specialize(block,8,2,1) remap(y) block-shape(8,2)");
}

TEST(MergeHazards, GivesTheOnlyThreadOfABlockASecondPathWithBarriers) {
  const Subject subject = program(R"(__shared__ float tile[2][8];
  if (col >= n) return;
  const int x = threadIdx.x, mirrored = x - x % 3, share = 24 / (n - col);
  tile[threadIdx.y][x] = in[i] + share;
  __syncthreads();
  out[i] = tile[1 - threadIdx.y][mirrored];)");
  expect_tuned(subject, "specialize(block,8,2,1) merge(thread.x,8) merge(thread.y,2)");
}

TEST(MergeHazards, PutsNoZeroBesideObjectsListsOrEnums) {
  expect_tuned(program(R"(float converted = ((const Wrapped*)in)[i];
  float braced{in[i]};
  Sign sign = Sign(in[i] > 0);
  out[i] = converted + braced + sign;)",
                       "enum Sign { kMinus, kPlus };\n"
                       "struct Wrapped { float value; __device__ operator float() const { return value; } };"),
               kPairs);
}

TEST(MergeHazards, FetchesNoTexturePastTheGridsEnd) {
  const Subject subject = program(R"(const cudaTextureObject_t texture = ((const cudaTextureObject_t*)in)[blockIdx.x];
  const float value = tex1Dfetch<float>(texture, i);
  out[i] = value;)");
  EXPECT_THAT(subject.patched(kPairs), ::testing::ContainsRegex("< blocks_left_x[ \n]+\\? tex1Dfetch"));
}

TEST(MergeHazards, LetsOneCopyDecideAComparisonOnlyInABuildWhereAllAgree) {
  const Subject subject = program(R"(const int block = blockIdx.x;
  for (int j = block * FIRST; j < block * LAST + 2; ++j) out[i] += in[j];)",
                                  "#define FIRST 4\n#ifndef LAST\n#define LAST 4\n#endif");
  subject.expect_same(kPairs);
  subject.expect_original_with({"LAST=5"}, kPairs);
}

TEST(MergeHazards, LetsOneCopyDecideAComparisonOnlyWhileItsMacrosStay) {
  const Subject subject = program(R"(const int block = blockIdx.x;
  for (int j = block * FIRST; j < block * LAST + 2; ++j) out[i] += in[j];)",
                                  "#define FIRST 4\n#define LAST 4");
  EXPECT_THAT(subject.patched(kPairs), HasSubstr("is_as_tuned = FIRST == 4 && LAST == 4;"));
}

TEST(MergeHazards, DeclaresSharedMemoryOnOnePathOnly) {
  expect_tuned(program(R"(for (int phase = 0; phase < 2; ++phase) {
    if (col < n) {
      __shared__ float first[2];
      if (phase == 0 && threadIdx.x == 0) first[threadIdx.y] = in[i];
      if (phase == 1) out[i] = first[threadIdx.y];
    }
    __syncthreads();
  })"),
               kPairs);
}

TEST(MergeHazards, RefusesABarrierThatCountsThreads) {
  const Subject subject = program("const int count = __syncthreads_count(threadIdx.y == 0); out[i] = count;");
  EXPECT_THAT(subject.refusal("specialize(block,8,2,1) merge(thread.x,2)"), HasSubstr("which threads take part"));
}

TEST(MergeHazards, KeepsAConstantWhoseAddressIsTaken) {
  expect_tuned(program("const int size = 2; float values[size]; values[1] = in[i] * at(&size); out[i] = values[1];",
                       "__device__ int at(const int* from) { return *from; }"),
               kPairs);
}

TEST(MergeHazards, RefusesSharedArraysThatOnlyNamespacesTellApart) {
  const Subject subject = program("a::s[i % 8] = in[i]; b::s[i % 8] = in[i]; out[i] = a::s[0] - b::s[1];",
                                  "namespace a { __shared__ float s[8]; } namespace b { __shared__ float s[8]; }");
  EXPECT_THAT(subject.refusal(kPairs), HasSubstr("also the name of a shared variable"));
}

TEST(MergeHazards, LeavesABuildThatReadsAnotherPositionToTheOriginal) {
  const std::string macros =
      "#ifdef CHECKED\n#define CHECK(condition) if (!(condition)) return\n#else\n#define CHECK(condition)\n#endif\n"
      "#define TWICE(value) (2 * (value))";
  program("CHECK(blockDim.x == 8); out[i] = in[i];", macros).expect_original_with({"CHECKED"}, "remap(y)");
  EXPECT_EQ(program("out[i] = TWICE(threadIdx.x) + sizeof(\"gridDim\");  // blockDim", macros).refusal("remap(y)"),
            "not refused");
}

TEST(MergeHazards, GivesFieldsOfOneNameTheirOwnTypes) {
  expect_tuned(Subject(R"(#include "test_program.h"
struct Signed { int size; };
struct Unsigned { unsigned size; };
__global__ void Kernel(float* out, Signed a, Unsigned b) { out[0] = a.size - 3, out[1] = b.size - 3; }
int main() { Kernel<<<1, 1>>>(buffer<float>(2), Signed{2}, Unsigned{2}); })"),
               "specialize(a.size,2) specialize(b.size,2)");
}

TEST(InlineHazards, KeepsTheTypesOfArguments) {
  expect_tuned(program(R"(Pair pair{1};
  float values[2] = {};
  const float chosen = overloaded(pair);
  out[i] = chosen + halved(pair.bits) + exists(values);)",
                       R"(struct Pair {
  unsigned bits : 3;
  __device__ int which() { return 1; }
  __device__ int which() const { return 2; }
};
__device__ int overloaded(const Pair pair) { return pair.which() + threadIdx.x; }
__device__ float halved(unsigned value) { return (value - 2) / 2 * float(threadIdx.x); }
__device__ int exists(bool pointer) { return pointer + threadIdx.x; })"),
               "remap(y)");
}

TEST(InlineHazards, RefusesToCaptureANameThatTheFunctionAlsoDeclares) {
  const Subject subject = program("out[i] = sum();", R"(__device__ int n = 5;
__device__ float sum() {
  float result = n;
  for (int n = 0; n < 2; ++n) result += threadIdx.x;
  return result;
})");
  EXPECT_THAT(subject.refusal("remap(y)"), AllOf(HasSubstr("threadIdx.x"), HasSubstr("cannot be written out")));
}

TEST(MergeHazards, KeepsAnInitialValueThatNoFileSpells) {
  for (const char* value : {"__FLT_MAX__", "__INT_MAX__", "REAL(7.5)"}) {
    expect_tuned(program(fmt::format("float least = {0}, both[2] = {{{0}}}; for (int k = 0; k < n; ++k) least = "
                                     "fminf(least, in[i] + k + 1); out[i] = least + (both[0] > 0) + both[1];",
                                     value),
                         "#define REAL(x) x##f"),
                 kPairs);
  }
}

}  // namespace
}  // namespace autotune::testing

// Other ways to write the kernels that stage and merge are for.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

void expect_tuned(const Subject& subject, const std::string& recipe) {
  EXPECT_THAT(subject.expect_same(recipe).kernels, Contains(HasSubstr("Kernel_tuned"))) << recipe;
}

// The loop is on line 7.
Subject product_with(const std::string& loop) {
  return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(float* C, const float* A, const float* B, int m, int n, int k) {{
  const int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || col >= n) return;
  const float *a = A + row * k, *b = B + col * k;
  float sum = 0;
  {}
  C[row * n + col] = sum;
}}
int main() {{
  for (int k = 0; k <= 10; k += 10)
    Kernel<<<dim3(3, 2), dim3(4, 4)>>>(buffer<float>(7 * 11), buffer<float>(7 * 10), buffer<float>(11 * 10), 7, 11, k);
}})",
                             loop));
}

constexpr const char* kStaged = "specialize(block,4,4,1) stage(trip@7,4)";

TEST(Spellings, LoopsThatRunAPointerToItsEnd) {
  expect_tuned(product_with("const float* end = a + k; while (a != end) sum += *a++ * *b++;"),
               std::string(kStaged) + " merge(block.x,2)");
  expect_tuned(product_with("for (const float* p = a; p < a + k; ++p, ++b) sum += *p * *b;"), kStaged);
}

TEST(Spellings, LoopsThatCountDownOrTestForInequality) {
  expect_tuned(product_with("int left = k; while (left--) sum += *a++ * b[left]; sum += left;"), kStaged);
  expect_tuned(product_with("for (int i = k - 1; i >= 0; --i) sum += a[i] * b[i];"), kStaged);
  expect_tuned(product_with("for (int i = 0; i != k; ++i) sum += a[i] * b[i];"),
               "specialize(block,4,4,1) stage(i@7,4)");
}

TEST(Spellings, LoopsWithAStrideOrANarrowCounter) {
  expect_tuned(product_with("for (int i = 1; i < k; i += 2) sum += a[i] * b[i];"), kStaged);
  const Subject narrow = product_with("for (unsigned char i = 0; i < k; ++i) sum += a[i] * b[i + 0];");
  expect_tuned(narrow, "specialize(block,4,4,1) stage(i@7,4)");
  EXPECT_THAT(narrow.proposals(), Contains("vectorize(i@7,4)"));
  narrow.expect_same("vectorize(i@7,2)");
  product_with("for (short i = 0; i < k; ++i) sum += a[i]; for (short j = 0; j < k; ++j) sum += b[j];")
      .expect_same("vectorize(j@7,2)");
  expect_tuned(product_with("for (int i = 0u; i < k; i += 2) sum += a[i] * b[i];"), kStaged);
  EXPECT_THAT(product_with("for (int i = 0u; i < k; i += 2) sum += a[i] * b[i];").patched(kStaged),
              HasSubstr("trips = 0 < k ?"));
  for (const char* loop : {"for (char i = 0; i < k; ++i) sum += a[i] * sizeof(i);",
                           "for (signed char i = 0; i < unsigned(k); ++i) sum += a[i];",
                           "for (unsigned char i = 0; i < 300; ++i) { sum += a[i % 8]; if (sum > 99) break; }"})
    EXPECT_THAT(product_with(loop).refusal("vectorize(i@7,2)"), HasSubstr("there is no loop i@7")) << loop;
}

TEST(Spellings, RowsBehindBumpedPointersAreLoadedTogether) {
  const std::string recipe = "specialize(block,4,4,1) stage(i@7,4)";
  const Subject subject = product_with("for (int i = 0; i < k; ++i, ++a) sum += *a * *b++;");
  EXPECT_THAT(subject.patched(recipe), HasSubstr("B_tile[owner][step]"));
  expect_tuned(subject, recipe);
  expect_tuned(product_with("for (int i = 0; i < k; ++i) sum += *a++ * *b++; sum += b - B;"), recipe);
}

TEST(Spellings, PositionsInVectorTypesAreFollowed) {
  const Subject subject(R"(__global__ void Kernel(float* out, const float* in, int side) {
  const dim3 at(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
  const int2 cell = make_int2(at.x, at.y);
  out[cell.x * side + cell.y] = in[cell.x * side + cell.y];
})");
  EXPECT_THAT(subject.proposals(), Contains("remap(y)"));
}

TEST(Spellings, APointerWhoseDistanceIsNotKnownIsNotCounted) {
  for (const char* loop : {"const float* end = a + k; ++a; while (a < end) sum += *a++ * *b;",
                           "const float* end = a + k; while (a < end) { sum += *b; if (sum != 3) sum += *a++; }",
                           "const float* end = b + k; while (a < end) sum += *a++;"})
    EXPECT_THAT(product_with(loop).refusal(kStaged), HasSubstr("there is no loop trip@7")) << loop;
}

Subject dynamic_tiles(const std::string& pointers, const std::string& extra = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
#define SIDE 4
__global__ void Kernel(float* C, const float* A, const float* B, int n) {{
  extern __shared__ float memory[];
  const int side = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
  {}
  const int row = blockIdx.y * side + ty, col = blockIdx.x * side + tx;
  float sum = 0;
  for (int t = 0; t < n; t += side) {{
    a[ty * side + tx] = A[row * n + t + tx];
    b[tx * side + ty] = B[(t + ty) * n + col];
    __syncthreads();
    for (int e = 0; e < SIDE; ++e) sum += a[ty * side + e] * b[tx * side + e];
    {}
    __syncthreads();
  }}
  C[row * n + col] = sum;
}}
int main() {{ Kernel<<<dim3(3, 3), dim3(4, 4), 128>>>(buffer<float>(144), buffer<float>(144), buffer<float>(144), 12); }})",
                             pointers, extra));
}

constexpr const char* kSplit = "specialize(block,4,4,1) specialize(shared,128) split(memory)";
constexpr const char* kHalves = "float *a = memory, *b = &a[side * side];";

TEST(Split, GivesEachPartOfDynamicMemoryItsOwnArray) {
  const Subject subject = dynamic_tiles(kHalves);
  const std::string recipe = std::string(kSplit) + " merge(block.x,2) merge(block.y,2) pad(b,1,4)";
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("float a[blocks_y][16];"), HasSubstr("is_as_tuned = SIDE == 4;")));
  expect_tuned(subject, recipe);
}

TEST(Split, KeepsPartsOfOneDeclarationInScopeUnderALayoutAndAMerge) {
  expect_tuned(dynamic_tiles(kHalves), std::string(kSplit) + " merge(block.x,2) merge(block.y,2) skew(a,4)");
}

TEST(Split, TakesPointersOfOtherTypesAndCountsTheirBytes) {
  const auto pool = [](int offset, const std::string& more) {
    return Subject(fmt::format(R"(#include "test_program.h"
__global__ void Kernel(double* out, const int* keys) {{
  __shared__ __align__(8) char pool[128];
  double* sums = (double*)pool;
  short* marks = reinterpret_cast<short*>(pool + {});
  const int t = threadIdx.x;
  if (t < 5) sums[t] = out[t];
  marks[t] = keys[t];
  __syncthreads();
  out[t] = (t >= 3 ? sums[t - 3] : 0) + marks[7 - t];
  {}
}}
int main() {{ Kernel<<<1, 8>>>(buffer<double>(8), buffer<int>(8)); }})",
                               offset, more));
  };
  const std::string recipe = "specialize(block,8,1,1) split(pool)";
  const Subject subject = pool(40, "");
  EXPECT_THAT(subject.patched(recipe), AllOf(HasSubstr("double sums[5];"), HasSubstr("short marks[8];")));
  expect_tuned(subject, recipe);
  EXPECT_THAT(pool(38, "").refusal(recipe), HasSubstr("may reach another part"));
  EXPECT_THAT(pool(40, "out[t] += sums[keys ? t : 0];").refusal(recipe), HasSubstr("how far"));
}

TEST(Split, RefusesAPointerThatDiffersBetweenThreads) {
  EXPECT_THAT(dynamic_tiles("float *a = memory, *b = memory + 16 + tx / 2;").refusal(kSplit),
              HasSubstr("'b' may not point to the same place in all threads"));
}

TEST(Split, RefusesPartsThatMayMeet) {
  EXPECT_THAT(dynamic_tiles("float *a = memory, *b = memory + 15;").refusal(kSplit),
              HasSubstr("may reach another part"));
  EXPECT_THAT(dynamic_tiles(kHalves, "sum += a[16];").refusal(kSplit), HasSubstr("may reach another part"));
  EXPECT_THAT(dynamic_tiles(kHalves, "sum += b[tx - 1];").refusal(kSplit), HasSubstr("how far"));
  EXPECT_THAT(dynamic_tiles(kHalves, "sum += a[n];").refusal(kSplit), HasSubstr("how far"));
  EXPECT_THAT(dynamic_tiles(kHalves, "for (int i = 0; i < n; ++i) sum += a[i];").refusal(kSplit), HasSubstr("how far"));
  EXPECT_THAT(dynamic_tiles(kHalves, "for (int i = 0; i < t; ++i) sum += a[i];").refusal(kSplit), HasSubstr("how far"));
  EXPECT_THAT(dynamic_tiles(kHalves, "sum += b[(threadIdx.x - 1) % 16 + 1];").refusal(kSplit), HasSubstr("how far"));
  EXPECT_THAT(dynamic_tiles(kHalves, "sum += memory[3];").refusal(kSplit), HasSubstr("'memory' is used other than"));
  EXPECT_THAT(dynamic_tiles(kHalves, "a = b;").refusal(kSplit), HasSubstr("is used other than"));
}

Subject reduction(const std::string& kernel, const std::string& launched = "Kernel") {
  return Subject(fmt::format(R"(#include <cooperative_groups.h>
#include "test_program.h"
namespace cg = cooperative_groups;
#define THREADS 8
typedef float real;
template <int N, class T>
__device__ T block_sum(cg::thread_block block, T* s, T value) {{
  s[threadIdx.x] = value;
  block.sync();
  for (unsigned half = N / 2; half > 0; half /= 2) {{
    if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
    cg::sync(block);
  }}
  return s[0];
}}
{}
int main() {{ {}<<<5, THREADS>>>(buffer<float>(5), buffer<float>(40)); }})",
                             kernel, launched));
}

TEST(Spellings, TemplateHelpersKeepTheWordsOfTheirArguments) {
  const Subject subject = reduction(R"(__global__ void Kernel(real* out, const real* in) {
  cg::thread_block cta = cg::this_thread_block();
  __shared__ real partial[THREADS];
  const real total = block_sum<THREADS>(cta, partial, in[blockIdx.x * THREADS + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
})");
  EXPECT_THAT(subject.patched("merge(block.x,2)"),
              AllOf(HasSubstr("constexpr int N = THREADS;"), HasSubstr("_T = real;"),
                    HasSubstr("real block_sum_result[blocks_x];"), HasSubstr("cta.sync();")));
  expect_tuned(subject, "merge(block.x,2) pad(partial,1,4)");
}

TEST(Spellings, TemplateArgumentsKeepTheirTypesAndMeanings) {
  const auto calling = [](const std::string& call, const std::string& rival = "") {
    return Subject(fmt::format(R"(#include "test_program.h"
template <unsigned N, int M> __device__ float left(float* s, int t) {{ __syncthreads(); return t - 1 < N ? s[t - 1] + M : 0; }}
{}
#define WIDTH N
__global__ void Kernel(float* out) {{
  const int N = 8;
  __shared__ float s[N];
  s[threadIdx.x] = blockIdx.x + threadIdx.x;
  out[blockIdx.x * N + threadIdx.x] = {}(s, threadIdx.x);
}}
int main() {{ Kernel<<<3, 8>>>(buffer<float>(24)); }})",
                               rival, call));
  };
  expect_tuned(calling("left<N, 1>"), "merge(block.x,2)");
  expect_tuned(calling("left<4, WIDTH>"), "merge(block.x,2)");
  expect_tuned(calling("left<4, 1>", "template <> __device__ float left<32, 1>(float*, int) { return 0; }"),
               "merge(block.x,2)");
}

TEST(Spellings, AnArgumentThatAnotherBuildMayConvertGetsItsOwnVariable) {
  const Subject subject(R"(typedef float wide;
template <class T> __device__ T square(T value) { __syncthreads(); return value * value; }
__global__ void Kernel(wide* out, const float* in) {
  const float own = in[blockIdx.x * blockDim.x + threadIdx.x];
  out[blockIdx.x * blockDim.x + threadIdx.x] = square<wide>(own);
})");
  EXPECT_THAT(subject.patched("merge(block.x,2)"),
              AllOf(HasSubstr("using T = wide;"), HasSubstr("value[c] * value[c]")));
}

TEST(Spellings, ACounterMayHaveItsTypeFromATypedef) {
  expect_tuned(product_with("typedef int ring; for (ring i = m - 7; i != k; ++i) sum += a[i] * b[i];"),
               "specialize(block,4,4,1) stage(i@7,4)");
}

TEST(Split, AssertsALocalConstantAfterItsDeclaration) {
  expect_tuned(dynamic_tiles("enum { kArea = 16 }; float *a = memory, *b = memory + kArea;"), kSplit);
}

TEST(Spellings, AnInnerNameDoesNotCaptureAStride) {
  expect_tuned(product_with("const int s = 1; for (int i = 0; i < k; ++i) sum += a[i] * b[i]; "
                            "for (int j = 0; j < k; ++j) { { const int s = j & 1; sum += *b * s; } b += s; }"),
               "specialize(block,4,4,1) stage(i@7,4)");
}

TEST(Spellings, ATemplateParameterIsNeverHidden) {
  const auto with_size = [](const std::string& size) {
    return reduction(fmt::format(R"(template <class T, int N> __global__ void Kernel(T* out, const T* in) {{
  __shared__ T partial[N];
  out[blockIdx.x] = block_sum<{}>(cg::this_thread_block(), partial, in[blockIdx.x * N + threadIdx.x]);
}})",
                                 size),
                     "Kernel<float, THREADS>");
  };
  expect_tuned(with_size("N"), "merge(block.x,2)");
  EXPECT_THAT(with_size("N - 4").patched("merge(block.x,2)"), HasSubstr("constexpr int N_of_block_sum = N - 4;"));
  expect_tuned(with_size("N - 4"), "merge(block.x,2)");
}

}  // namespace
}  // namespace autotune::testing

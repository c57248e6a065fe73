#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// `before` is on line 2, and the body starts on line 5. Four threads run on buffers of their own. Then one runs alone,
// with `y` at each place in `x` and in `z`. With no iterations there are no buffers.
std::string program(const std::string& body, const std::string& before = "", bool may_be_empty = true) {
  return fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, float* z, const float* x, const int* keys, int n) {{
  const int i = threadIdx.x;
  {}
}}
int main() {{
  const int* keys = buffer_in<int>(64, 0, 12);
  if ({}) Kernel<<<1, 4>>>(nullptr, nullptr, nullptr, keys, 0);
  for (int n = 1; n < 9; n += 3) Kernel<<<1, 4>>>(buffer<float>(64), buffer<float>(64), buffer<float>(300), keys, n);
  for (int shift = 0; shift < 20; ++shift) {{
    float* all = buffer<float>(64);
    Kernel<<<1, 1>>>(all + shift, buffer<float>(64), all + 2, keys, 4);
    Kernel<<<1, 1>>>(all + shift, all + 2, buffer<float>(64), keys, 4);
  }}
}})",
                     before, body, may_be_empty);
}

TEST(Accumulate, KeepsTheSumInARegisterAndTheLoopAsAFallback) {
  const Subject subject(program("for (int j = 0; j < n; ++j) y[i] += x[i * n + j] * z[j];"));
  EXPECT_THAT(subject.proposals(), Contains("accumulate(j@5)"));
  EXPECT_THAT(subject.tuned_code("accumulate(j@5)"), HasSubstr(R"(
  const bool can_reorder =
      0 < n &&
      is_outside(&y[i], &x[i * n + 0], &x[i * n + (n - 1)]) &&
      is_outside(&y[i], &z[0], &z[n - 1]);
  if (can_reorder) {
    float y_sum = y[i];
    for (int j = 0; j < n; ++j) y_sum += x[i * n + j] * z[j];
    y[i] = y_sum;
  } else {
    for (int j = 0; j < n; ++j) y[i] += x[i * n + j] * z[j];
  }
)"));
  subject.expect_same("accumulate(j@5)");
  EXPECT_THAT(subject.proposals("accumulate(j@5)"), Contains("accumulate(j@5) vectorize(j@5,4)"));
  EXPECT_GT(subject.expect_same("accumulate(j@5) vectorize(j@5,4)").vector_loads, 0);
}

TEST(Accumulate, TakesEverySpellingOfALoop) {
  const Subject subject(program(R"(int a, b = 0;
  for (a = n - 1; a >= 0; a--) y[i] = y[i] * 0.5f + x[2 * a];
  while (b < n) { const int at = i * n + b; float* sum = y + i; *sum -= x[at]; b++; }
  for (unsigned c = 1; c <= n; ++c) y[i] += x[unsigned(n) * i + c - 1];
  for (size_t d = 0; d < n; ++d) y[i] += x[at(int(d), n)];
  for (const float* p = x; p != x + n; ++p) y[i] *= *p;
  for (int e = i; e < 3 * n; e += 2) { if (x[e] > 0.9f) break; y[i] += x[e]; }
  if (n > 0) do y[i] += x[b]; while (--b);
  if (n > 0) z[32 + i] = a + b;)",
                                "__device__ int at(int row, int n) { return row * n + 1; }"));
  const std::string all =
      "accumulate(a@6) accumulate(b@7) accumulate(c@8) accumulate(d@9) accumulate(p@10) accumulate(e@11) "
      "accumulate(b@12)";
  EXPECT_THAT(subject.tuned_code(all), AllOf(HasSubstr(" *= latest(p, y_element"), HasSubstr("] == &x[")));
  subject.expect_same(all);
}

TEST(Accumulate, TakesNestedLoopsAndSeveralAccumulators) {
  const Subject subject(program(R"(for (int row = 0; row < n; ++row) {
    #pragma unroll 2
    for (int column = 0; column < n - 1; ++column) {
      y[2 * i] += x[row * n + column];
      y[2 * i + 1] += y[2 * i] * x[keys[row]];
      z[i] = fmaxf(z[i], y[i * 2]);
    }
    z[8 + i * n + row] = row;
  })"));
  EXPECT_THAT(subject.proposals(), AllOf(Contains("accumulate(row@5)"), Not(Contains("accumulate(column@7)"))));
  EXPECT_THAT(subject.tuned_code("accumulate(row@5)"),
              AllOf(HasSubstr("0 < n - 1"), HasSubstr("is_outside(&y[2 * i], &y[")));
  subject.expect_same("accumulate(row@5)");
  subject.expect_same("accumulate(column@7)");
}

TEST(Accumulate, TakesBoundsInMemoryAndGathers) {
  const Subject subject(
      program("for (int j = keys[i]; j < keys[i + 1] + 3; ++j) y[i] += z[j] * x[keys[j]];", "", false));
  EXPECT_THAT(subject.tuned_code("accumulate(j@5)"), AllOf(HasSubstr("is_outside(&y[i], &keys[i + 1])"),
                                                           HasSubstr("z[j] * latest(&x[keys[j]], y_element, y_sum)")));
  subject.expect_same("accumulate(j@5)");
}

TEST(Accumulate, TouchesAnElementOnlyIfTheOriginalDoes) {
  // In the first loop, only thread 0 has an address inside the buffer.
  const Subject subject(program(R"(for (int j = 0; j < n; ++j) if (i == 0 && x[j] > 0) y[-1000 * i] += x[j];
  for (int k = 0; k < n; ++k) if (x[k] > z[i]) z[i] = x[k];
  if (n == 0) return;
  y[4 + i] = 0;
  for (int m = -1; m <= n; ++m) if (m >= 0 && m < n) y[4 + i] += x[m];)"));
  const std::string all = "accumulate(j@5) accumulate(k@6) accumulate(m@9)";
  EXPECT_THAT(subject.tuned_code(all),
              AllOf(HasSubstr("if (!y_changed) y_sum = *y_element;"), HasSubstr("if (z_changed) z[i] = z_value;"),
                    HasSubstr("float y_sum = y[4 + i];"), Not(HasSubstr("y_changed2"))));
  subject.expect_same(all);
}

TEST(Accumulate, WorksInFunctionsAndOnSharedMemory) {
  const Subject subject(program(R"(__shared__ float sums[8];
  sums[i] = sums[4 + i] = i;
  for (int k = 0; k < n; ++k) sums[i] += sums[i + k % 2 * 4];
  dot(&sums[i], &sums[i], n > 0);
  dot(y + (n > 0) * i, x, n);
  if (n > 0) z[i] = sums[i];)",
                                "__device__ void dot(float* sum, const float* v, int n) { "
                                "for (int j = 0; j < n; ++j) *sum += v[j] * v[j]; }"));
  EXPECT_THAT(subject.proposals(), AllOf(Contains("accumulate(j@2)"), Contains("accumulate(k@7)")));
  subject.expect_same("accumulate(j@2) accumulate(k@7)");
}

TEST(Accumulate, FollowsWhatChangesInTheLoop) {
  const Subject subject(program(R"(if (n == 0) return;
  int m = n, at = 0, k; float* to;
  for (int a = 0; a < n; ++a) { if (x[a] < 0) continue; y[i] += x[a + 1]; }
  for (int b = 0; b < n; ++b) { for (k = 0; k < m; ++k) y[i] += x[k + at]; at = --m + k; }
  for (to = y + i, k = 3; k < n + 3; k++) *to += x[k] * x[ROW(k) - n];
  for (int c = 0; c < n; ++c) for (int d = 0; d <= c; ++d) y[i] -= x[c * d] + x[c + d];
  for (int e = n; e > 0; --e) switch (e % 3) { case 0: y[i] += x[e]; break; default: y[i] *= x[12 - e]; }
  for (int f = 0; f < 4; ++f) for (unsigned g = 0; g < 3; ++g) y[i] += x[3 * f + g];
  while (m++ < n) y[i] += x[m];
  for (int h = 0; h < n; ++h) { y[i] += 1; { const int i = keys[h]; k += x[i] > 1; } }
  z[32 + i] = k + m;)",
                                "#define ROW(k) (2 * (k) + n)"));
  const std::string all =
      "accumulate(a@7) accumulate(b@8) accumulate(k@9) accumulate(c@10) accumulate(e@11) accumulate(f@12) "
      "accumulate(m@13) accumulate(h@14)";
  EXPECT_THAT(subject.tuned_code(all), HasSubstr("&x[3 * 3 + 2u] == &x[3 * 3LL + 2LL]"));
  subject.expect_same(all);
}

TEST(Accumulate, ChecksAnIndexThatWrapsAround) {
  // In 64 bits the index would rise from 9, and it falls.
  Subject(program("for (unsigned k = 0; k < n; ++k) y[i] += x[9 + k * 0xffffffffu];")).expect_same("accumulate(k@5)");
}

TEST(Accumulate, ComposesWithMerging) {
  const Subject subject(R"(#include "test_program.h"
struct Matrix { float* elements; size_t width; };
template <class T> __global__ void Kernel(T* y, Matrix a, const T* x, int rows) {
  for (int j = blockIdx.x * blockDim.x + threadIdx.x; j < a.width; j += gridDim.x * blockDim.x) {
    y[j] *= 0.5f;
    for (int i = 0; i < rows; ++i) y[j] += a.elements[i * a.width + j] * x[i];
  }
}
int main() {
  Kernel<<<2, 8>>>(buffer<float>(36), Matrix{buffer<float>(36 * 5), 36}, buffer<float>(5), 5);
  float* all = buffer<float>(8);
  Kernel<<<1, 4>>>(all + 2, Matrix{buffer<float>(5), 1}, all, 5);
})");
  EXPECT_THAT(subject.proposals(), Contains("accumulate(i@6)"));
  subject.expect_same("accumulate(i@6) merge(x,4)");
  subject.expect_same("specialize(block,8,1,1) accumulate(i@6) merge(block.x,2) merge(thread.x,2)");
}

TEST(Accumulate, TakesAnOperatorThatAssignsEveryMember) {
  const Subject subject(
      program(R"(for (int j = 0; j < n; ++j) ((float3*)y)[i] += make_float3(x[j], x[j + 1], 1);
  for (int k = 0; k < n; ++k) shift(((float3*)z)[i], x[k]);)",
              "__device__ void operator+=(float3& a, const float3& b) { a.x += b.x; a.y += b.y; a.z += b.z; } "
              "__device__ void shift(float3& a, float by) { a.x += by; }"));
  subject.expect_same("accumulate(j@5)");
  EXPECT_THAT(subject.refusal("accumulate(k@6)"), StartsWith("6: the loop may leave 'z' alone"));
}

TEST(Accumulate, WritesOutHelpersThatMakeTheAccesses) {
  const Subject subject(
      program(R"(for (int j = 0; j < n; ++j) y[i] += at(x, i, j, n) * z[j];
  for (int k = 0; k < n; ++k) add(y, i, x[k]);)",
              "__device__ float at(const float* m, int row, int column, int width) { return m[row * width + column]; } "
              "__device__ void add(float* sums, int slot, float term) { sums[slot] += term; }"));
  EXPECT_THAT(subject.proposals(), AllOf(Contains("accumulate(j@5)"), Contains("accumulate(k@6)")));
  EXPECT_THAT(subject.tuned_code("accumulate(j@5)"), HasSubstr("y_sum += x[i * n + j] * z[j];"));
  subject.expect_same("accumulate(j@5) accumulate(k@6)");
}

TEST(Accumulate, TrustsRestrict) {
  const Subject subject(R"(__global__ void Kernel(float* __restrict__ y, const float* x, int n) {
  for (int j = 0; j < n; ++j) y[threadIdx.x] += x[j];
})");
  EXPECT_THAT(subject.tuned_code("accumulate(j@2)"),
              AllOf(HasSubstr("if (0 < n) {"), Not(HasSubstr("is_outside")), Not(HasSubstr("else"))));
}

TEST(Accumulate, RefusesWhatOthersCouldSee) {
  const auto refusal = [](const std::string& statements, const std::string& before = "") {
    return Subject(program("for (int j = 0; j < n; ++j) {\n" + statements + "\n}", before)).refusal("accumulate(j@5)");
  };
  EXPECT_THAT(refusal("y[i] += x[j]; __syncthreads();"), StartsWith("6: the barrier __syncthreads may need"));
  EXPECT_THAT(refusal("y[i] += x[j]; if (x[j] < 0) return;"), HasSubstr("may return"));
  EXPECT_THAT(refusal("y[i] += x[j]; z[keys[j]] = 1;"),
              StartsWith("6: the access to 'z' may be to the element of 'y'"));
  EXPECT_THAT(refusal("y[i] += x[j]; atomicAdd(z, 1.0f);"), HasSubstr("cannot be checked"));
  EXPECT_THAT(refusal("y[i] += at(x, j);",
                      "__device__ float at(const float* p, int k) { for (;; ++k) if (p[k] > 0) return p[k]; }"),
              HasSubstr("cannot be checked"));
  EXPECT_THAT(refusal("y[i] += ((const char*)x)[keys[j]];"), HasSubstr("cannot be checked"));
  EXPECT_THAT(refusal("y[i + j] += x[j];"), HasSubstr("updates no element"));
  EXPECT_THAT(refusal("x[j] > 0 && (y[i] += 1);"), HasSubstr("may leave 'y' alone"));
}

TEST(Accumulate, LeavesABuildThatReadsTheSumAsItWas) {
  const Subject subject(
      program("for (int j = 0; j < n; ++j) {\ny[i] += x[j];\n#ifdef TRACE\nz[i] = y[i];\n#endif\n}", ""));
  subject.expect_same("accumulate(j@5)");
  subject.expect_original_with({"TRACE"}, "accumulate(j@5)");
}

TEST(Accumulate, TakesTwoPointersForOneOnlyInABuildWhereTheyAre) {
  const Subject subject(program(R"(float *p = y + 2 * i, *q = y + 2 * i + SHIFT;
  for (int j = 0; j < n; ++j) { *p += x[j]; *q *= 0.5f; })",
                                "#ifndef SHIFT\n#define SHIFT 0\n#endif", false));
  for (const auto kind : {rewriter::DiffKind::kInPlace, rewriter::DiffKind::kGuarded}) {
    subject.expect_same("accumulate(j@8)", kind);
    subject.expect_original_with({"SHIFT=1"}, "accumulate(j@8)", kind);
  }
}

TEST(Accumulate, ComparesTheAddressesOfTwoTypesOfOneSize) {
  Subject(R"(#include "test_program.h"
__global__ void Kernel(unsigned long long* y, const unsigned long* x, int n) {
  for (int j = 0; j < n; ++j) y[threadIdx.x] += x[x[j] & 7];
}
int main() { Kernel<<<1, 4>>>(buffer<unsigned long long>(4), buffer<unsigned long>(8), 8); })")
      .expect_same("accumulate(j@3)");
}

TEST(Accumulate, TellsInstancesOfALibrarysFunctionApart) {
  const Subject subject(R"(#include <cuda/std/limits>
using cuda::std::numeric_limits;
__global__ void Kernel(float* y, int n) {
  for (int j = 0; j < n; ++j) {
    y[numeric_limits<signed char>::max()] += j;
    y[numeric_limits<unsigned char>::max()] += 2 * j;
  }
})");
  const std::string code = subject.tuned_code("accumulate(j@4)");
  EXPECT_THAT(code, ::testing::AllOf(HasSubstr("y[numeric_limits<signed char>::max()] = "),
                                     HasSubstr("y[numeric_limits<unsigned char>::max()] = ")));
}

}  // namespace
}  // namespace autotune::testing

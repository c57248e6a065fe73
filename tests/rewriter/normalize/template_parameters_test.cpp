// Helpers that are templates, written out in a kernel that is one too.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kMerge = "merge(x,2)";

// It is tuned for <double, 3>, and also runs as <float, 5>.
Subject kernel_with(const std::string& before, const std::string& body) {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
template <class T, int N> __global__ void Kernel(T* y, const T* x) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
{}
}}
template <class T, int N> void run() {{ Kernel<T, N><<<3, 8>>>(buffer<T>(64), buffer<T>(256)); }}
int main() {{ run<double, 3>(); run<float, 5>(); }})",
                             before, body),
                 {.entry = "Kernel<double, 3>"});
}

TEST(RivalParameters, OfAnotherTypeAreRenamed) {
  const Subject subject = kernel_with(R"(template <class T> __device__ T inner(T a) {
  const T b = a * T(3) + threadIdx.x;
  return b + sizeof(T);
}
template <class T> __device__ T outer(const T& a) {
  using Own = T;
  T both[2] = {a, static_cast<T>(a / 2)};
  const Own c = inner<T>(both[1]);
  return c + both[0];
})",
                                      R"(  const unsigned char small = int(x[i] * 100);
  const T first = outer(small);
  const long long large = x[i] * 1000;
  const T second = outer<long long>(large);
  y[i] = first - second;)");
  EXPECT_THAT(subject.patched(kMerge), AllOf(HasSubstr("using T_of_outer = "), HasSubstr("T_of_inner(3)")));
  subject.expect_same(kMerge);
  EXPECT_EQ(subject.nvcc_errors(kMerge, {}), "");
}

TEST(RivalParameters, OfAnotherValueAreRenamed) {
  const Subject subject = kernel_with(R"(#ifndef MORE
#define MORE 1
#endif
template <class T, int N> __device__ T sum(const T* from) {
  T parts[N];
#pragma unroll N
  for (int k = 0; k < N; ++k) parts[k] = from[threadIdx.x + k];
  return parts[0] + parts[N - 1] * sizeof(parts);
})",
                                      "  const T total = sum<T, N + MORE>(x);\n  y[i] = total * N;");
  EXPECT_THAT(subject.patched(kMerge), AllOf(HasSubstr("N_of_sum"), Not(HasSubstr("T_of_sum"))));
  subject.expect_same(kMerge);
  subject.expect_original_with({"MORE=4"}, kMerge);
}

TEST(RivalParameters, AreRenamedInACopyToo) {
  const Subject subject = kernel_with(R"(template <class T, int N> __device__ T sum(T start, const double* from) {
  for (int k = 0; k < N; ++k) start += T(from[k] * 9);
  return start;
}
template <class T, int N> __device__ T sum(T start, const float*) { return start; }
template <class T> __device__ T own(T a) { T b = a + threadIdx.x; return b; })",
                                      "  const int a = own<int>(x[i]);\n  y[i] = sum<int, 8>(a, x);");
  const std::string recipe = "merge(x,2) unroll(k@3,4)";
  EXPECT_THAT(subject.patched(recipe), HasSubstr("template <class T_of_sum, int N_of_sum>"));
  subject.expect_same(recipe);
}

TEST(RivalParameters, ThatAMacroNamesOrPastesAreNot) {
  for (const char* before : {"#define HALF(a) T(a / 2)\n#define USE(a, b) HALF(a)",
                             "#define USE(a, b) a * b##_scale\nconstexpr int T_scale = 2;"}) {
    const std::string helper =
        "\ntemplate <class T> __device__ T own(T a) { T b = USE(a, T); return b + threadIdx.x; }";
    EXPECT_THAT(kernel_with(before + helper, "  y[i] = own<int>(x[i]);").refusal(kMerge),
                HasSubstr("cannot be written out"));
  }
}

TEST(FunctionArguments, AreToldApartByTheGuard) {
  const Subject subject(R"(#include "test_program.h"
__device__ float twice(float v) { return v * 2; }
__device__ float shifted(float v) { return v + threadIdx.x; }
template <float (*F)(float)> __global__ void Kernel(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = F(1.5f); }
template <float (*F)(float)> void run() { Kernel<F><<<3, 8>>>(buffer<float>(24)); }
int main() { run<twice>(); run<shifted>(); })",
                        {.entry = "Kernel<twice>"});
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ::testing::ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-std=c++14"}), "");
}

TEST(DefaultTemplateArguments, AreWrittenOut) {
  const Subject subject = kernel_with(
      R"(#ifndef STEP
#define STEP 2
#endif
struct Scale { static __device__ int by() { return 3; } };
constexpr int kShift = 5;
template <class V = int, class Sum = long long, class By = Scale, int kStep = STEP, int kMore = kShift>
__device__ V own(V a) {
  const Sum b = a * 100 * By::by() + threadIdx.x * kStep + kMore;
  return b + a;
})",
      "  const int Scale = 7, kShift = 1;\n  const T a = x[i];\n  const T b = own(a);\n  y[i] = b + Scale + kShift;");
  subject.expect_same(kMerge);
  subject.expect_original_with({"STEP=3"}, kMerge);
}

}  // namespace
}  // namespace autotune::testing

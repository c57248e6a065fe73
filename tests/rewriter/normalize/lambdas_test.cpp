// Lambdas and functors: those that a kernel declares, and those that host code hands to it.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kTuned = "ForAll_tuned";

// `i` is the thread's position.
Subject kernel_with(const std::string& body, const std::string& before = "") {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
{}
}}
int main() {{ Kernel<<<3, 8>>>(buffer<float>(64), buffer<float>(256), 21); }})",
                             before, body));
}

TEST(LocalLambdas, AreWrittenOutForStepsThatMustSeeTheirCaptures) {
  const Subject subject = kernel_with(R"(  float sum = 0;
  const auto at = [=](int k) { return i + 2 * k; };
  auto add = [&](int k) {
    if (k == threadIdx.x) return;
    sum += x[at(k)];
  };
  auto out = [&]() -> float& { return y[i]; };
  for (int step = 0; step < 4; ++step) add(step);
  if (i < n) out() = sum;)");
  EXPECT_THAT(subject.proposals(), Contains("merge(block.x,2)"));
  subject.expect_same("merge(x,2) vectorize(threads)");
  subject.expect_same("merge(block.x,2)");
  EXPECT_THAT(subject.patched("unroll(step@12,2)"), HasSubstr("auto add = [&](int k) {"));
}

TEST(LocalLambdas, LetALayoutThrough) {
  kernel_with(R"(  __shared__ float tile[8][32];
  auto cell = [&](int row, int column) -> float& { return tile[row][column]; };
  cell(threadIdx.x, 0) = x[i];
  __syncthreads();
  y[i] = cell(7 - threadIdx.x, 0);)")
      .expect_same("transpose(tile)");
}

TEST(LocalLambdas, KeepAnArgumentApartFromTheCaptureThatTheyChange) {
  kernel_with(R"(  int k = i;
  auto bump = [&](int by) { k += 3; k += by; };
  bump(k);
  y[i] = x[k];)")
      .expect_same("merge(x,2)");
}

TEST(LocalLambdas, StayWhereTheyWouldMeanSomethingElse) {
  for (const char* body : {"int k = i; auto get = [=] { return k; }; ++k; y[i] = get() + k;",
                           "int k = i; auto get = [&] { return k; }; { int k = 2; y[i] = get() + k; }",
                           "int k = i; auto next = [=]() mutable { return ++k; }; y[i] = next() + k;",
                           "int k = i; auto get = [=] { return k; }; auto set = [&] { k = 1; }; set(); y[i] = get();"})
    EXPECT_THAT(kernel_with(body).refusal("merge(x,2)"), HasSubstr("lambda")) << body;
}

TEST(LocalLambdas, StayWhereTheConstOfACopyChoosesAnOverload) {
  EXPECT_THAT(
      kernel_with("float v = x[i]; auto get = [=] { return pick(v); }; y[i] = get();",
                  "__device__ float pick(float&) { return 1; }\n__device__ float pick(const float&) { return 2; }")
          .refusal("merge(x,2)"),
      HasSubstr("lambda"));
}

TEST(LocalLambdas, InAHelperOrWithoutCapturesAreFunctors) {
  const Subject subject =
      kernel_with("  y[i] = fold(x + i, [](float a, float b) { return a > b ? a : b; }) + twice(x, i);",
                  R"(template <class Op> __device__ float fold(const float* p, Op op) { return op(p[0], p[1]); }
__device__ float twice(const float* p, int at) {
  float sum = 0;
  auto add = [&, at](auto k) { sum += p[at + k]; };
  add(0), add(1L);
  return sum;
})");
  subject.expect_same("merge(x,2)");
}

// `before` follows the kernel.
Subject for_all(const std::string& before, const std::string& main, const std::string& entry) {
  return Subject(fmt::format(R"(#include "test_program.h"
namespace lib {{
template <class F>
__global__ void ForAll(int n, F f) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) f(i);
}}
template <class F>
void for_all(int n, F f) {{ ForAll<F><<<(n + 7) / 8, 8>>>(n, f); }}
}}
{}
int main() {{
  float *y = buffer<float>(64), *x = buffer<float>(64);
{}
}})",
                             before, main),
                 {.entry = entry});
}

constexpr const char* kTwoLambdas = R"(  lib::for_all(30, [=] __device__(int i) { y[i] = threadIdx.x; });
  lib::for_all(30, [=] __host__ __device__(int i) { y[i] += 2 * x[i]; });)";

TEST(ExtendedLambdas, AreNamedAfterTheirFunction) {
  const TempFolder folder;
  const auto file = folder.write("a.cu", R"(template <class F> __global__ void ForAll(F f) { f(0); }
namespace sim {
template <class T> void fill(T* p) { ForAll<<<1, 1>>>([=] __device__(int i) { p[i] = 1; }); }
struct Grid { void step(int* p) { auto host = [] {}; ForAll<<<1, 1>>>([=] __device__(int i) { p[i] = 2; }); } };
}
void run(int* p) {
  sim::fill(p);
  sim::Grid().step(p);
  for (int k = 0; k < 2; ++k) ForAll<<<1, 1>>>([=] __device__(int i) { p[i] = k; });
  ForAll<<<1, 1>>>([=] __device__(long i) { p[i] = 4; });
})");
  EXPECT_THAT(rewriter::list_kernels(source_options(file)),
              ::testing::UnorderedElementsAre("ForAll<sim::fill_int_lambda1>", "ForAll<sim::Grid_step_lambda1>",
                                              "ForAll<run_lambda1>", "ForAll<run_lambda2>"));
}

TEST(ExtendedLambdas, HaveTheLayoutThatNvccGivesThem) {
  const Subject subject = for_all("", R"(  const int kUsed = 3, kExtent = 4;
  const double scale = 0.1;
  const char flag = x != y;
  lib::for_all(30, [=] __host__ __device__(int i) {
    float parts[kExtent] = {kUsed, float(sizeof(x))};
    y[i] = flag * parts[i % 2] * scale;
  });)",
                                  "ForAll");
  const rewriter::Parameter& closure = subject.kernel().info().parameters[1];
  EXPECT_THAT(closure.pointers, ElementsAre(AllOf(Field(&rewriter::PointerField::name, "f.y"),
                                                  Field(&rewriter::PointerField::offset, 8))));
  EXPECT_EQ(closure.bytes, 40);
  const TempFolder folder;
  const auto file = folder.write("a.cu", subject.patched("merge(x,2)"));
  ASSERT_EQ(nvcc_errors(file, {"--extended-lambda", "-keep", "-arch=sm_90"}), "");
  EXPECT_THAT(read_file(file.parent_path() / "a.ptx"), HasSubstr("_param_2[40]"));
  subject.expect_same("merge(x,2)");
}

TEST(ExtendedLambdas, OnlyTheTunedOneRunsTheTunedKernel) {
  const Subject subject = for_all("", kTwoLambdas, "ForAll<main_lambda2>");
  EXPECT_THAT(subject.proposals(), Contains("merge(block.x,2)"));
  EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, ElementsAre("ForAll", kTuned));
  EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {"--extended-lambda", "-std=c++14"}), "");
  EXPECT_THAT(for_all("", kTwoLambdas, "ForAll<main_lambda1>").refusal("merge(x,2)"), HasSubstr("threadIdx.x is read"));
}

TEST(ExtendedLambdas, AreAnalysedThroughTheirCaptures) {
  const Subject subject =
      for_all("struct View { float* data; __device__ float& operator()(int i) const { return data[32 * i]; } };",
              "  const View view{y};\n  lib::for_all(2, [=] __device__(int i) { view(i) = x[i]; });", "ForAll");
  EXPECT_THAT(subject.findings(), ElementsAre("uncoalesced 15 view.data"));
}

TEST(ExtendedLambdas, RunTheOriginalInAnotherBuildOrInstantiation) {
  const Subject subject = for_all(R"(#ifdef LANES
#define EXTRA threadIdx.x
#else
#define EXTRA 1
#endif
template <int N> __device__ int offset() { return N == 1 ? 0 : N; }
template <> __device__ int offset<2>() { return threadIdx.x; }
template <int N> void add(float* y) { lib::for_all(30, [=] __device__(int i) { y[i] += EXTRA + offset<N>(); }); })",
                                  "  add<1>(y);\n  add<2>(x);", "ForAll<add_1_lambda1>");
  EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, ElementsAre(kTuned, "ForAll"));
  subject.expect_original_with({"LANES"}, "merge(x,2)");
  EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {"--extended-lambda"}), "");
}

TEST(ExtendedLambdas, CompileWithWhatTheirFunctionDeclares) {
  const Subject subject = for_all("#define EACH(n, ...) lib::for_all(n, [=] __device__(int i) { __VA_ARGS__ })",
                                  R"(  using real = float;
  enum { kRows = 2 };
  constexpr real kHalf = 0.5f;
  auto scaled = [=] __device__(real v) { return v * kHalf; };
  lib::for_all(30, [=, out = y + 1] __device__(auto i) { real parts[kRows] = {x[i]}; out[i] = scaled(parts[0]); });
  EACH(30, y[i] += kRows;);)",
                                  "ForAll<main_lambda2>");
  subject.expect_same("merge(x,2)");
}

TEST(ExtendedLambdas, AreNotMarkedWhereTheKernelsAddressIsTaken) {
  const Subject subject = for_all(R"(template <class F> void with_more_memory(F f) {
  cudaFuncSetAttribute(lib::ForAll<F>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  lib::ForAll<<<4, 8, 65536>>>(30, f);
})",
                                  "with_more_memory([=] __device__(int i) { y[i] = x[i]; });", "ForAll<main_lambda1>");
  EXPECT_THAT(subject.refusal("merge(x,2)"), HasSubstr("takes the kernel's address"));
}

TEST(ExtendedLambdas, ThatAMacroWritesAreCompiledButNotMarked) {
  const Subject subject = for_all("#define EACH(n, ...) { lib::for_all(n, [=] __device__(int i) { __VA_ARGS__ }); }",
                                  "  EACH(30, y[i] += x[i];)", "ForAll");
  subject.compile("original");
  EXPECT_THAT([&] { subject.patched("merge(x,2)"); },
              ::testing::ThrowsMessage<rewriter::Refused>(HasSubstr("a macro writes it")));
}

TEST(ExtendedLambdas, ThatAMacroRepeatsAreToldApart) {
  const auto repeated = [](const std::string& first, const std::string& second) {
    return for_all(
        fmt::format(R"(__device__ float pick(float) {{ return 1; }}
__device__ float pick(double) {{ return threadIdx.x; }}
template <bool kLanes> __device__ float extra() {{ return 0; }}
template <> __device__ float extra<true>() {{ return threadIdx.x; }}
#define BOTH(...) {{ {}; __VA_ARGS__; }} {{ {}; __VA_ARGS__; }})",
                    first, second),
        "  BOTH(real one = 1; lib::for_all(30, [=] __device__(int i) { y[i] += pick(one) + extra<kLanes>(); }))",
        "ForAll<main_lambda1>");
  };
  const std::string plain = "using real = float; constexpr bool kLanes = false";
  for (const char* other :
       {"using real = double; constexpr bool kLanes = false", "using real = float; constexpr bool kLanes = true"}) {
    const Subject subject = repeated(plain, other);
    EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, ElementsAre(kTuned, "ForAll"));
    EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {"--extended-lambda"}), "");
  }
  EXPECT_THAT(
      [&] {
        repeated("using real = float; enum { kLanes }", "using real = float; enum { kLanes = 1 }")
            .patched("merge(x,2)");
      },
      ::testing::ThrowsMessage<rewriter::Refused>(HasSubstr("several times")));
}

TEST(Functors, DeclaredAfterTheKernelAreToldFromTheirHeirsAndInstances) {
  const Subject subject =
      for_all(R"(template <class T>
class Fill {
 public:
  explicit Fill(float* to) : to_(to) {}
  __device__ void operator()(int i) const {
#ifdef LANES
    to_[i] = threadIdx.x;
#endif
    to_[i] += sizeof(T);
  }

 protected:
  float* to_;
};
struct Heir : Fill<char> {
  using Fill<char>::Fill;
  __device__ void operator()(int i) const { to_[i] += threadIdx.x; }
};)",
              "  lib::for_all(30, Fill<char>(y));\n  lib::for_all(30, Fill<int>(x));\n  lib::for_all(30, Heir(y));",
              "ForAll<Fill<char>>");
  EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, ElementsAre(kTuned, "ForAll", "ForAll"));
  EXPECT_THAT(subject.expect_original_with({"LANES"}, "merge(x,2)").kernels, Not(Contains(kTuned)));
  EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {"-std=c++14"}), "");
}

}  // namespace
}  // namespace autotune::testing

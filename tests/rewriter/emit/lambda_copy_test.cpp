// Steps inside the lambda that host code hands to a kernel.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kTuned = "ForAll_tuned";

// `before` starts on line 6.
Subject for_all(const std::string& before, const std::string& main, const std::string& entry = "ForAll") {
  return Subject(fmt::format(R"(#include "test_program.h"
namespace lib {{
template <class F> __global__ void ForAll(int n, F f) {{ const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) f(i); }}
template <class F> void for_all(int n, F f) {{ ForAll<<<(n + 7) / 8, 8>>>(n, f); }}
}}
{}
int main() {{
{}
}})",
                             before, main),
                 {.entry = entry});
}

constexpr const char* kRowSums = R"(template <class T> void sums(T* y, const T* x, int width) {
  lib::for_all(12, [=] __device__(int i) {
    for (int k = 0; k < width; ++k) y[i] += x[i * width + k] * T(2);
  });
})";

TEST(LambdaCopy, KeepsASumInARegister) {
  const Subject subject = for_all(kRowSums, R"(sums(buffer<float>(12), buffer<float>(60), 5);
sums(buffer<double>(12), buffer<double>(60), 5);
float* both = buffer<float>(60);
sums(both, both, 1);)",
                                  "ForAll<sums_float_lambda1>");
  const std::string recipe = "accumulate(k@8)";
  EXPECT_THAT(subject.proposals(), Contains(recipe));
  EXPECT_THAT(subject.patched(recipe),
              AllOf(HasSubstr("struct ForAll_tuned_copy {"), HasSubstr("y_sum += x[i * width + k]"),
                    HasSubstr("    for (int k = 0; k < width; ++k) y[i] += x[i * width + k] * T(2);\n  }, ")));
  EXPECT_THAT(subject.kernel().device_code(rewriter::parse_recipe(recipe), subject.kernel().assumed_launch()).source,
              HasSubstr("y_sum += x[i * width + k]"));
  EXPECT_THAT(subject.expect_same(recipe).kernels, ElementsAre(kTuned, "ForAll", kTuned));
  subject.expect_same(recipe + " merge(x,2) unroll(k@8,4)");
  subject.expect_fallback(recipe, {.max_threads_per_block = 4});
  EXPECT_EQ(subject.nvcc_errors(recipe, {"--extended-lambda", "-std=c++14"}), "");
}

TEST(LambdaCopy, HasItsFunctionsTypesAndConstantsInThisBuildOnly) {
  const Subject subject = for_all(R"(#ifdef WIDE
typedef double real;
#else
typedef float real;
#endif
#ifndef STEP
#define STEP 1
#endif
namespace app {
struct Shape { int rows, width; };

void run(real* y, const real* x) {
  using index = long;
  constexpr int kFirst = 1;
  const Shape shape{12, 5};
  const auto body = [x, y, shape] __host__ __device__(int i) {
    for (index k = kFirst; k < shape.width; ++k) y[i] += x[i * shape.width + k] * STEP;
  };
  lib::for_all(shape.rows, body);
}
})",
                                  "app::run(buffer<real>(12), buffer<real>(60));");
  for (const char* recipe : {"accumulate(k@22)", "unroll(k@22,4)"}) {
    subject.expect_same(recipe);
    subject.expect_original_with({"WIDE"}, recipe);
    subject.expect_original_with({"STEP=3"}, recipe);
  }
  EXPECT_EQ(subject.nvcc_errors("accumulate(k@22)", {"--extended-lambda"}), "");
  EXPECT_EQ(subject.nvcc_errors("accumulate(k@22)", {"--extended-lambda", "-DWIDE"}), "");
  EXPECT_EQ(subject.nvcc_errors("accumulate(k@22)", {"--extended-lambda", "-DSTEP=3"}), "");
}

TEST(LambdaCopy, IsRefusedWhereAStructMightMeanSomethingElse) {
  struct Case {
    const char* before;
    const char* local;
    const char* term;
    const char* reason;
  };
  for (const auto& [before, local, term, reason] : std::initializer_list<Case>{
           {"struct Pair { float a = 1; };", "struct Pair { float a = 2; };", "Pair().a", "'Pair'"},
           {"constexpr int kOne = 1;", "enum { kOne = 2 };", "kOne", "'kOne'"},
           {"namespace own { constexpr int kOne = 2; } constexpr int kOne = 1;", "using own::kOne;", "kOne", "`using`"},
           {"", "const float table[2] = {1, x == y};", "table[k % 2]", "an array"},
           {"", "auto get = [=] __device__() { return 1; };", "get()", "cannot be named"}}) {
    const Subject subject = for_all(
        before, fmt::format("float *y = buffer<float>(12), *x = y; {}\n"
                            "lib::for_all(12, [=] __device__(int i) {{ for (int k = 0; k < i; ++k) y[i] += {}; }});",
                            local, term));
    EXPECT_THAT(subject.refusal("unroll(k@9,2)"), HasSubstr(reason)) << local;
  }
}

TEST(LambdaCopy, IsRefusedInAMacrosArgumentAndWhereAMacroMayChangeItsTypes) {
  const std::string loop = "lib::for_all(12, [=] __device__(int i) { for (int k = 0; k < i; ++k) y[i] += TERM; })";
  EXPECT_THAT(
      for_all("#define TIMED(...) __VA_ARGS__\n#define TERM 1", "float* y = buffer<float>(12); TIMED(" + loop + ");")
          .refusal("unroll(k@9,2)"),
      HasSubstr("a macro's argument"));
  const auto with_term = [&](const std::string& term) {
    return for_all("#ifndef N\n#define N 2\n#endif\n#define TERM " + term +
                       "\ntemplate <int kSize> struct Vec { float parts[kSize]; };",
                   "float* y = buffer<float>(12); Vec<N> v{{1}}; " + loop + ";");
  };
  EXPECT_THAT(with_term("Vec<N>(v).parts[0]").refusal("unroll(k@12,2)"), HasSubstr("other types in another build"));
  with_term("v.parts[0] * sizeof(v)").expect_original_with({"N=3"}, "unroll(k@12,2)");
}

}  // namespace
}  // namespace autotune::testing

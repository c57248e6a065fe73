// Steps work through macros, #if and `if constexpr`, and leave what they need not touch as it is written.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

Subject kernel_with(const std::string& before, const std::string& body, SubjectOptions options = {}) {
  return Subject(fmt::format(R"(#include "test_program.h"
{}
__global__ void Kernel(float* y, const float* x, int n) {{
{}
}}
int main() {{ Kernel<<<3, 8>>>(buffer<float>(64), buffer<float>(256), 21); }})",
                             before, body),
                 std::move(options));
}

std::string tuned_part(const Subject& subject, const std::string& recipe) {
  const std::string text = subject.patched(recipe);
  return text.substr(text.find("Kernel_tuned"));
}

constexpr const char* kPosition = "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n";

TEST(Expansion, OfALoopThatAMacroWrites) {
  const Subject subject = kernel_with(R"(#define EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define SCALE (1.5f * 2)
#define HALF(v) ((v) / 2))",
                                      "  EACH(i, 2 * n) {\n    y[i] = x[i] * SCALE + HALF(n);  // scaled\n  }");
  for (const char* recipe :
       {"merge(x,4) vectorize(threads)", "merge(block.x,2)", "specialize(block,8,1,1) block-shape(4,1,1)"})
    subject.expect_same(recipe);
  EXPECT_THAT(tuned_part(subject, "merge(block.x,2)"),
              AllOf(HasSubstr("x[i[c]] * SCALE + HALF(n);  // scaled"), Not(HasSubstr("EACH"))));
  EXPECT_THAT(subject.proposals(), Contains("merge(x,4) vectorize(threads)"));
}

TEST(Expansion, LetsMergedThreadsShareAMacrosLoop) {
  const Subject subject =
      kernel_with("#define FOR(k, count) for (int k = 0; k < (count); ++k)",
                  std::string(kPosition) + "  float sum = 0;\n  FOR(k, n) sum += x[i + k];\n  y[i] = sum;");
  subject.expect_same("merge(block.x,2)");
  EXPECT_THAT(tuned_part(subject, "merge(block.x,2)"),
              ::testing::ContainsRegex(R"(k < \(n\); \+\+k\) \{[^}]*for \(int c)"));
  subject.expect_same("vectorize(k@6,4)");
}

TEST(Expansion, OfMacrosThatDeclarePasteAndNest) {
  const Subject subject = kernel_with(R"(#define WIDTH 2
#define tx threadIdx.x
#define AT(array, i) array[(i) * WIDTH]
#define NEGATED(v) -v
#define LOAD(name, i) float name##_a = AT(x, i); float name##_b = AT(x, i + 1)
#define LOG(...))",
                                      "  const int i = blockIdx.x * blockDim.x + tx;\n  LOAD(v, i);\n  LOG(v_a, i);\n"
                                      "  AT(y, i) = v_a-NEGATED(v_b);");
  subject.expect_same("merge(x,2)");
  EXPECT_THAT(tuned_part(subject, "merge(x,2)"), HasSubstr("y[(i[c]) * WIDTH] = v_a[c]- -v_b[c];"));
}

TEST(Expansion, KeepsAMacroThatWouldExpandAgain) {
  const Subject subject = kernel_with("#define threadIdx_x threadIdx.x\n#define x x + threadIdx_x\n#undef x",
                                      "#define n (n + threadIdx.x)\n  y[blockIdx.x * 8 + threadIdx.x] = n;\n#undef n");
  EXPECT_THAT(subject.refusal("merge(x,2)"), HasSubstr("macro"));
}

TEST(Expansion, MovesAFunctionsOwnDefinesOutOfTheWay) {
  const Subject subject = kernel_with("#define TWICE(v) (2 * (v))", std::string(kPosition) + R"(#define AT(i) x[i]
#define TWICE(v) (2 * (v))
  if (i < n) y[i] = AT(i) + AT(n) + TWICE(n);
#undef AT)");
  subject.expect_same("merge(block.x,2)");
  EXPECT_THAT(tuned_part(subject, "merge(block.x,2)"),
              AllOf(HasSubstr("{\n#define AT(i) x[i]\n"), HasSubstr("x[i[c]] + AT(n) + TWICE(n)"),
                    HasSubstr("\n#undef AT\n}")));
  EXPECT_EQ(subject.nvcc_errors("merge(block.x,2)", {}), "");
}

TEST(Expansion, LeavesADefineThatChangesAName) {
  const Subject subject = kernel_with(
      "#define SIZE size", std::string(kPosition) + "  int size = n;\n  y[i] = SIZE;\n#define size 3\n  y[i] += size;");
  EXPECT_THAT(subject.refusal("merge(x,2)"), HasSubstr("cannot be rearranged"));
}

TEST(Expansion, TakesTheBranchesOfThisBuildAndRunsTheOriginalInOthers) {
  const Subject subject = kernel_with("", std::string(kPosition) + R"(  float value = x[i];
#ifdef SQUARE  /* of the value,
                  and no more */
  value *= value;
#elif MODE == 2
  if (i > 3) {
#  if 0
    value = i;
#  endif
    value += 1;
  }
#else
  value = -value;
#endif
  y[i] = value;)",
                                      {.defines = {"MODE=2"}});
  subject.expect_same("merge(x,4)");
  EXPECT_THAT(tuned_part(subject, "merge(x,4)"), Not(HasSubstr("-value")));
  subject.expect_original_with({"SQUARE", "MODE=2"}, "merge(x,4)");
  subject.expect_original_with({"MODE=1"}, "merge(x,4)");
}

TEST(Expansion, DropsWhatIfConstexprDiscards) {
  const Subject subject(R"(#include "test_program.h"
template <class T, bool kSquares>
__global__ void Kernel(T* y, const T* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  T value = x[i];
  if constexpr (kSquares) value *= value + i;
  else value += 1;
  if constexpr (sizeof(T) == 4) y[i] = value; else y[i] = value.missing(i);
}
int main() {
  Kernel<float, false><<<3, 8>>>(buffer<float>(24), buffer<float>(24));
  Kernel<float, true><<<3, 8>>>(buffer<float>(24), buffer<float>(24));
})",
                        {.entry = "Kernel<float, false>"});
  EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, Contains(Not(HasSubstr("_tuned"))));
  EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {}), "");
}

TEST(Expansion, ReachesIntoTheFunctionsThatAreCopied) {
  const Subject subject = kernel_with(
      R"(#define MIX(h, v) h = h * 31 + (v)
#define WORD(k) words[k]
__device__ unsigned digest(unsigned* words) {
  unsigned h = 0;
  MIX(h, WORD(0));
  MIX(h, words[3]);
  return h;
})",
      std::string(kPosition) +
          "  unsigned words[4] = {0};\n  ((unsigned char*)words)[(i + n) % 16] = i;\n  y[i] = digest(words);");
  subject.expect_same("specialize(block,8,1,1) local-to-shared(words)");
}

TEST(Expansion, KeepsCarriageReturns) {
  const Subject subject(
      "#define AT(i) x[i + threadIdx.x]\r\n__global__ void Kernel(float* x) {\r\n#if 1\r\n#define ONE 1\r\n"
      "  AT(blockIdx.x * 64) = ONE;\r\n#endif\r\n}\r\n");
  EXPECT_THAT(subject.patched("merge(block.x,2)"), Not(::testing::ContainsRegex("[^\r]\n")));
  subject.compile("merge(block.x,2)");
}

TEST(LaunchInAMacrosArgument, IsRedirected) {
  const Subject subject(R"(#include "test_program.h"
#define CASE(type, ...) { using scalar_t = type; __VA_ARGS__(); }
#define DISPATCH(is_int, ...) [&] { if (is_int) CASE(int, __VA_ARGS__) else CASE(float, __VA_ARGS__) }()
template <class T>
__global__ void Kernel(T* y) { y[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
int main() {
  for (bool is_int : {false, true})
    DISPATCH(is_int, [&] { Kernel<scalar_t><<<dim3(3, 1), 8>>>(buffer<scalar_t>(24)); });
})",
                        {.entry = "Kernel<float>"});
  EXPECT_THAT(subject.patched("merge(x,2)"), HasSubstr("[&] { Kernel_launch<scalar_t>(dim3(3, 1), 8, "));
  EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {}), "");
}

TEST(Expansion, DropsNoMoreAndNoLessThanADiscardedBranch) {
  const std::string start = std::string(kPosition) + "  float v = x[i];\n";
  EXPECT_THAT(kernel_with("#define BOTH(v) v += 1; v *= 2", start + "  if constexpr (false) BOTH(v);\n  y[i] = v;")
                  .refusal("merge(x,2)"),
              HasSubstr("cannot be rearranged"));
  kernel_with("", start + "  if constexpr (false) v = float{1}; else v += 2;\n  y[i] = v;").expect_same("merge(x,2)");
}

TEST(Expansion, KeepsNumbersAndLineNumbersAsTheyWere) {
  kernel_with(R"(#define AT(a, b) x[a+b]
#define GLUE(a, b) a##b
#define CAT(a, b) GLUE(a, b)
#define SAVE(v) const float CAT(old, __LINE__) = v
#define BACK(v) v = CAT(old, __LINE__) + AT(0xE, threadIdx.x))",
              std::string(kPosition) + "  SAVE(x[0]); BACK(y[i]);")
      .expect_same("merge(x,2)");
}

TEST(Expansion, AKernelMayRedefineAMacroThatItHasNotUsedYet) {
  const auto starting_with = [](const std::string& statement) {
    return Subject(fmt::format(R"(#include "test_program.h"
#define AT(k) (k)
#define FIRST AT(0)
__global__ void Kernel(float* y, const float* x) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
#define AT(k) (2 * i + (k))
  y[i] += x[AT(1)];
}}
int main() {{ Kernel<<<3, 8>>>(buffer<float>(24), buffer<float>(64)); }})",
                               statement));
  };
  EXPECT_THAT(starting_with("").patched("merge(x,2)"), ::testing::HasSubstr("Kernel_tuned"));
  starting_with("").compile("merge(x,2)");
  EXPECT_THAT(starting_with("y[i] = x[FIRST];").refusal("merge(x,2)"), ::testing::HasSubstr("directive"));
}

TEST(Expansion, AFunctionWithMacrosOfItsOwnIsCopiedButNotWrittenOut) {
  const Subject subject(R"(#include "test_program.h"
__device__ float sum(const float* x) {
#define AT(k) x[(k) + threadIdx.x]
  float all = 0;
  for (int k = 0; k < 8; ++k) all += AT(k);
  return all;
#undef AT
}
__global__ void Kernel(float* y, const float* x) { y[threadIdx.x] = sum(x); }
int main() { Kernel<<<1, 8>>>(buffer<float>(8), buffer<float>(16)); })");
  subject.expect_same("unroll(k@5,4)");
  EXPECT_THAT(subject.refusal("merge(x,2)"), ::testing::HasSubstr("cannot be written out"));
}

TEST(Expansion, ALaunchInAMacrosBodyIsRedirected) {
  const auto launched_by = [](const std::string& macros, const std::string& use) {
    return Subject(fmt::format(R"(#include "test_program.h"
{}
template <int N> __global__ void Kernel(float* y) {{ y[blockIdx.x * blockDim.x + threadIdx.x] += N; }}
int main() {{ float* y = buffer<float>(24); {} }})",
                               macros, use),
                   {.entry = "Kernel<2>"});
  };
  const Subject subject =
      launched_by("#define RUN(n, blocks) \\\n  Kernel<n><<<blocks, \\\n    dim3(8, 1)>>>(y)", "RUN(2, 3); RUN(4, 2);");
  EXPECT_THAT(subject.expect_same("merge(x,2)").kernels, ::testing::ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_EQ(subject.nvcc_errors("merge(x,2)", {}), "");
  launched_by("#define SIZE 8\n#define RUN(n) Kernel<2><<<n, SIZE>>>(y)", "RUN(SIZE / 4);").expect_same("merge(x,2)");
  launched_by("#define SIZE 8\n#define RUN(n) Kernel<2><<<3, n>>>(y)", "RUN(SIZE);").expect_same("merge(x,2)");
  EXPECT_THROW(launched_by("#define MORE\n#define RUN Kernel<2><<<3, 8 MORE>>>(y)", "RUN;").patched("merge(x,2)"),
               rewriter::Refused);
  EXPECT_THROW(launched_by("#define MORE\n#define RUN(n) Kernel<2><<<3, n>>>(y)", "RUN(8 MORE);").patched("merge(x,2)"),
               rewriter::Refused);
  EXPECT_THROW(launched_by("#define RUN(...) Kernel<2><<<__VA_ARGS__>>>(y)", "RUN(3, 8);").patched("merge(x,2)"),
               rewriter::Refused);
}

}  // namespace
}  // namespace autotune::testing

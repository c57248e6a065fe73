// Launches in a macro that takes the kernel as an argument.
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kMerge = "merge(x,2)";

Subject subject_of(std::string text, SubjectOptions options = {}) {
  for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@'))
    text.replace(at, 1, "{ const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) data[i] += 1; }");
  return Subject("#include \"test_program.h\"\n" + text, std::move(options));
}

TEST(MacroLaunch, GoesToACopyOfTheMacro) {
  const Subject subject = subject_of(R"(#define RUN(blocks, kernel, ...) kernel<<<blocks, 8>>>(__VA_ARGS__)
__global__ void Kernel(float* data, int n) @
__global__ void Other(float* data, int n) @
int main() {
  float* p = buffer<float>(32);
  RUN(4, Kernel, p, 30);
  RUN(4, Other, p, 30);
  RUN(2, ::Kernel, p, 10);
})");
  EXPECT_THAT(subject.patched(kMerge),
              AllOf(HasSubstr("#define RUN_FOR_Kernel(blocks, kernel, ...) kernel(blocks, 8, 0, 0, __VA_ARGS__)\n"),
                    HasSubstr("RUN_FOR_Kernel(4, Kernel_launch, p, 30);"), HasSubstr("  RUN(4, Other, p, 30);"),
                    Not(HasSubstr("RUN_FOR_Kernel2"))));
  EXPECT_THAT(subject.expect_same(kMerge).kernels,
              ElementsAre("Kernel_tuned", Not(HasSubstr("tuned")), "Kernel_tuned"));
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-std=c++14"}), "");
}

TEST(MacroLaunch, OfSeveralInstancesFromAHeader) {
  const Subject subject = subject_of(R"(#include "dispatch.h"
#ifndef REAL
#define REAL float
#endif
template <class T, int kWidth> __global__ void Kernel(T* data, int n) @
void run(int n) { BY_SIZE(Kernel, REAL, n, buffer<REAL>(64), n); }
int main() { run(10); run(60); })",
                                     {.entry = "Kernel<float, 16>", .headers = {{"dispatch.h", R"(#pragma once
#define BY_SIZE(F, T, size, ...)                     \
  do {                                               \
    if (size > 32) F<T, 16><<<4, 16, 0, 0>>>(__VA_ARGS__); \
    else F<T, 8>                                     \
        <<<4, dim3(8, 1)>>>(__VA_ARGS__);            \
  } while (false)
)"}}});
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre(Not(HasSubstr("tuned")), StartsWith("Kernel_tuned")));
  subject.expect_original_with({"REAL=double"}, kMerge);
}

TEST(MacroLaunch, StillQuotesTheKernelsName) {
  const Subject subject = subject_of(R"(#include <cstdio>
namespace lib { template <class T> __global__ void Kernel(T* data, int n) @ }
#define RUN(kernel, launcher) (kernel<<<4, 8>>>(launcher, 30), std::puts(#kernel))
int main() { RUN(lib::Kernel<float>, buffer<float>(32)); })");
  EXPECT_THAT(subject.patched(kMerge),
              HasSubstr("RUN_FOR_Kernel(lib::Kernel_launch<float>, lib::Kernel<float>, buffer"));
  subject.expect_same(kMerge);
  EXPECT_EQ(subject.nvcc_errors(kMerge, {}), "");
}

TEST(MacroLaunch, LeavesALaunchThatThisBuildDrops) {
  const Subject subject = subject_of(R"(__global__ void Kernel(float* data, int n) @
#ifdef TWICE
#define AGAIN(...) __VA_ARGS__
#else
#define AGAIN(...)
#endif
#define RUN(kernel, p) kernel<<<4, 8>>>(p, 30); AGAIN(kernel<<<4, 8>>>(p, 30))
int main() { float* p = buffer<float>(32); RUN(Kernel, p); })");
  subject.expect_same(kMerge);
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-DTWICE"}), "");
}

TEST(MacroLaunch, IsLeftAloneWhereACopyMightMeanSomethingElse) {
  const std::string plain = "#define RUN(kernel, p) kernel<<<4, 8>>>(p, 30)\n";
  for (const std::string& macros : std::vector<std::string>{
           "#ifndef RUN\n" + plain + "#endif\n",
           plain + "#ifdef OTHER\n#undef RUN\n#define RUN(kernel, p) kernel<<<2, 16>>>(p, 30)\n#endif\n",
           "#define SHAPE 4, 8\n#define RUN(kernel, p) kernel<<<SHAPE>>>(p, 30)\n",
           "#define INNER(kernel, p) kernel<<<4, 8>>>(p, 30)\n#define RUN(kernel, p) INNER(kernel, p)\n",
           "#define RUN(kernel, p) (void)&kernel; kernel<<<4, 8>>>(p, 30)\n"}) {
    EXPECT_THAT(
        subject_of(macros + "__global__ void Kernel(float* data, int n) @\nvoid run(float* p) { RUN(Kernel, p); }")
            .refusal(kMerge),
        HasSubstr("it needs a second kernel"))
        << macros;
  }
}

}  // namespace
}  // namespace autotune::testing

// Guarded diffs for a kernel that is an explicit specialisation.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kMerge = "merge(x,2)";

// Puts a body in the place of each `@`, of which each adds another number.
Subject subject_of(std::string text, const std::string& entry = "Kernel<float>") {
  int number = 0;
  for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@')) {
    text.replace(
        at, 1,
        fmt::format("{{ const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) data[i] += {}; }}", ++number));
  }
  return Subject("#include \"test_program.h\"\n" + text, {.entry = entry});
}

std::vector<bool> tuned_launches(const Execution& run) {
  std::vector<bool> result;
  result.reserve(run.kernels.size());
  for (const std::string& kernel : run.kernels) result.push_back(kernel.starts_with("Kernel_tuned"));
  return result;
}

TEST(Specialization, GetsAPlainCopyAndASpecialisedHostFunction) {
  const Subject subject = subject_of(R"(template <class T> __global__ void Kernel(T* data, int n = 30) @
template <class T> void run() { Kernel<T><<<4, 8>>>(buffer<T>(32)); }
template <>
__global__ void Kernel<float>(float* data,
                              int n) @
template <> __global__ void Kernel<int>(int* data, int n) @
int main() {
  run<float>();
  run<double>();
  run<int>();
  Kernel<<<4, 8>>>(buffer<float>(32), 20);
  Kernel<int><<<4, 8>>>(buffer<int>(32), 20);
})");
  EXPECT_THAT(subject.patched(kMerge),
              AllOf(HasSubstr(".\n__global__ void Kernel_tuned("), HasSubstr("void Kernel_launch<float>("),
                    HasSubstr("Kernel<int><<<4, 8>>>(buffer<int>(32), 20);")));
  EXPECT_THAT(tuned_launches(subject.expect_same(kMerge)), ElementsAre(true, false, false, true, false));
  subject.expect_same("specialize(block,8,1,1) merge(block.x,2)");
  subject.expect_fallback(kMerge, {.max_threads_per_block = 4});
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-std=c++14"}), "");
}

TEST(Specialization, OfAStaticTemplateThatIsOnlyDeclared) {
  const Subject subject = subject_of(R"(namespace lib {
template <class T, int block> static __global__ void Kernel(T*, int);
template <> __global__ void Kernel<float, 2>(float* data, int n) @
template <> __global__ void Kernel<float, 3>(float* data, int n) @
}
template <int kWhich> void run() { lib::Kernel<float, kWhich><<<4, 8>>>(buffer<float>(32), 30); }
int main() { run<2>(); run<3>(); })",
                                     "Kernel<float, 2>");
  EXPECT_THAT(subject.patched(kMerge), HasSubstr("static __global__ void Kernel_tuned("));
  subject.expect_same(kMerge);
  subject.expect_same("specialize(block,8,1,1) merge(block.x,2)");
  EXPECT_EQ(subject.nvcc_errors(kMerge, {}), "");
}

TEST(Specialization, WithDeducedArgumentsBesideAPlainOverload) {
  const Subject subject = subject_of(R"(template <class T> __global__ void Kernel(T* data, int n) @
template <> __global__ void Kernel(float* data, int n) @
__global__ void Kernel(float* data, int n) @
int main() {
  float* p = buffer<float>(32);
  Kernel<float><<<4, 8>>>(p, 30);
  Kernel<<<4, 8>>>(p, 30);
})");
  EXPECT_THAT(tuned_launches(subject.expect_same(kMerge)), ElementsAre(true, false));
  subject.expect_fallback(kMerge, {.max_threads_per_block = 4});
}

TEST(Specialization, ThatAnotherBuildLacksOrGivesAnotherType) {
  const Subject subject = subject_of(R"(#ifndef REAL
#define REAL float
#endif
#ifndef DATA
#define DATA float
#endif
template <class T> __global__ void Kernel(T* data, int n) @
#ifndef PLAIN
template <> __global__ void Kernel<REAL>(REAL* data, int n) @
#endif
int main() { Kernel<DATA><<<4, 8>>>(buffer<DATA>(32), 30); })");
  subject.expect_same(kMerge);
  subject.expect_original_with({"PLAIN"}, kMerge);
  subject.expect_original_with({"DATA=double"}, kMerge);
  subject.expect_original_with({"REAL=double"}, kMerge);
  subject.expect_original_with({"REAL=double", "DATA=double"}, kMerge);
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-DREAL=double"}), "");
}

TEST(Specialization, LeavesALaunchBetweenItsDeclarationAndItsDefinition) {
  const Subject subject = subject_of(R"(template <class T> __global__ void Kernel(T* data, int n) @
template <> __global__ void Kernel<float>(float* data, int n);
void early() { Kernel<float><<<4, 8>>>(buffer<float>(32), 30); }
template <> __global__ void Kernel<float>(float* data, int n) @
int main() { early(); Kernel<float><<<4, 8>>>(buffer<float>(32), 30); })");
  EXPECT_THAT(tuned_launches(subject.expect_same(kMerge)), ElementsAre(false, true));
}

TEST(Specialization, IsTunedAfterAnotherOfItsTemplate) {
  const Subject first = subject_of(R"(template <class T> __global__ void Kernel(T* data, int n) @
template <> __global__ void Kernel<float>(float* data, int n) @
template <> __global__ void Kernel<int>(int* data, int n) @
template <class T> void run() { Kernel<T><<<4, 8>>>(buffer<T>(32), 30); }
int main() { run<float>(); run<int>(); run<double>(); })");
  const Subject second(first.patched(kMerge), {.entry = "Kernel<int>"});
  EXPECT_THAT(tuned_launches(second.expect_same(kMerge)), ElementsAre(true, true, false));
}

TEST(Specialization, IsNotCopiedIfItsTemplateIsInTheWay) {
  const auto refusal = [](const std::string& primary) {
    return subject_of(primary +
                      "\ntemplate <> __global__ void Kernel<float>(float* data, int n) @\n"
                      "void run(float* p) { Kernel<float><<<4, 8>>>(p, 30); }")
        .refusal(kMerge);
  };
  EXPECT_THAT(refusal("template <class T> __global__ void __launch_bounds__(64) Kernel(T* data, int n) @"),
              HasSubstr("from its template"));
  EXPECT_THAT(refusal("template <class T, class = void> __global__ void Kernel(T* data, int n) @"),
              HasSubstr("unnamed"));
  EXPECT_THAT(refusal("#ifndef OTHER\ntemplate <class T> __global__ void Kernel(T* data, int n) @\n#endif"),
              HasSubstr("another template"));
  EXPECT_THAT(refusal("template <class T> __global__ void Kernel(T* data, int n) @"), Not(HasSubstr("copied")));
}

}  // namespace
}  // namespace autotune::testing

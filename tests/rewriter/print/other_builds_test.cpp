// A diff is made from one build of a kernel. Every other must still compile, and compute what it did.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr auto kInPlace = rewriter::DiffKind::kInPlace;
constexpr const char* kMerge = "merge(x,4)";

// `before` must declare what the statement uses beside x, y, i and n, and may give `real` a type.
std::string elementwise(const std::string& before, const std::string& statement, const std::string& after = "") {
  return fmt::format(R"(#include "test_program.h"
{0}
__global__ void Kernel({3}* y, const {3}* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {{
    {1}
  }}
}}
{2}
int main() {{ Kernel<<<4, 32>>>(buffer<{3}>(128), buffer_in<{3}>(128, 1, 9), 128); }}
)",
                     before, statement, after, before.find("real") == std::string::npos ? "float" : "real");
}

std::string transposing(const std::string& before, const std::string& size, const std::string& load = "in[y * 8 + x]") {
  return fmt::format(R"(#include "test_program.h"
{0}
__global__ void Kernel(float* out, const float* in) {{
  __shared__ float tile[{1}][{1}];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = {2};
  __syncthreads();
  out[y * 8 + x] = tile[x][y];
}}
int main() {{ Kernel<<<1, dim3(6, 6)>>>(buffer<float>(64), buffer<float>(64)); }}
)",
                     before, size, load);
}

void expect_only_tuned_build_changes(const Subject& subject, const std::string& recipe, const std::string& define) {
  subject.expect_same(recipe);
  subject.expect_original_with({define}, recipe);
}

TEST(OtherBuilds, ATypedefBehindAuto) {
  const Subject subject(elementwise("#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif",
                                    "auto from = x + i; auto root = sqrt(*from); y[i] = root;"));
  EXPECT_THAT(subject.patched(kMerge),
              AllOf(HasSubstr("#if !defined(WIDE)\n"), HasSubstr("std::is_same<real, float>")));
  expect_only_tuned_build_changes(subject, "merge(x,4) vectorize(threads)", "WIDE");
}

TEST(OtherBuilds, ATypeThatAFlagNames) {
  const Subject subject(elementwise("#ifndef ELEMENT\n#define ELEMENT float\n#endif\nusing real = ELEMENT;",
                                    "auto from = x + i; y[i] = *from / 3;"));
  expect_only_tuned_build_changes(subject, kMerge, "ELEMENT=double");
  subject.expect_original_with({"ELEMENT=unsigned long long"}, kMerge);
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-DELEMENT=double"}), "");
}

TEST(OtherBuilds, RivalDefinitionsOfAHelper) {
  const Subject subject(elementwise(R"(#if LEVEL > 1 || defined(NOISY)
__device__ float noise() { return threadIdx.x; }
#elif LEVEL == 1
__device__ float noise() { return blockIdx.x; }
#else
__device__ float noise() { return 0; }
#endif)",
                                    "y[i] = x[i] + noise();"));
  EXPECT_THAT(subject.patched(kMerge), HasSubstr("#if !(LEVEL > 1 || defined(NOISY)) && !(LEVEL == 1)\n"));
  expect_only_tuned_build_changes(subject, kMerge, "LEVEL=1");
  subject.expect_original_with({"NOISY"}, kMerge);
}

TEST(OtherBuilds, ASkippedBranchInAHelperDoesNotStopARewrite) {
  const Subject subject(
      elementwise("__device__ float scaled(float v) {\n#ifdef NOISY\n  v += threadIdx.x;\n#endif\n  return 2 * v;\n}",
                  "y[i] = scaled(x[i]);"));
  expect_only_tuned_build_changes(subject, kMerge, "NOISY");
}

TEST(OtherBuilds, AHelperThatIsDefinedAfterTheKernel) {
  const Subject subject(elementwise("__device__ float noise();", "y[i] = x[i] + noise();",
                                    "#ifdef NOISY\n__device__ float noise() { return threadIdx.x; }\n#else\n__device__ "
                                    "float noise() { return 0; }\n#endif"));
  expect_only_tuned_build_changes(subject, kMerge, "NOISY");
}

TEST(OtherBuilds, SkippedTextThatWouldGiveANameAnotherMeaning) {
  const std::string helper = "__device__ float noise(double v) { return v; }\n";
  for (const char* rival : {"__device__ float noise(float) { return threadIdx.x; }", "#define noise(v) threadIdx.x",
                            "#include \"rival.h\"", "RIVAL"}) {
    const Subject subject(
        elementwise(
            fmt::format(
                "#define RIVAL __device__ float noise(float) {{ return threadIdx.x; }}\n{}#ifdef NOISY\n{}\n#endif",
                helper, rival),
            "y[i] = noise(x[i]);"),
        {.headers = {{"rival.h", "RIVAL\n"}}});
    subject.expect_original_with({"NOISY"}, kMerge);
  }
}

TEST(OtherBuilds, ConditionalsThatTheKernelDoesNotReachAreNoCondition) {
  const Subject subject(elementwise(R"(#include "helper.h"
#ifdef VERBOSE
#include <stdio.h>
void report(float v) { printf("%f", twice(v)); }
#endif)",
                                    "y[i] = twice(x[i]);", "void other() {\n#ifdef CHECK\n  twice(1);\n#endif\n}"),
                        {.headers = {{"helper.h", R"(#ifndef HELPER_H
#define HELPER_H
#ifdef __clang__
#define SHARED_CODE __host__ __device__ inline
#else
#define SHARED_CODE __host__ __device__ __forceinline__
#endif
#ifdef __CUDACC__
SHARED_CODE float twice(float v) { return 2 * v; }
#endif
#endif
)"}}});
  EXPECT_THAT(subject.patched(kMerge), AllOf(Not(HasSubstr("defined(")), Not(HasSubstr("is_as_tuned"))));
}

TEST(OtherBuilds, AZeroThatAFlagMakesAPosition) {
  for (const char* before :
       {"#ifndef SHIFT\n#define SHIFT 0\n#endif", "#ifndef BASE\n#define BASE 0\n#endif\n#define SHIFT BASE"}) {
    const Subject subject(elementwise(before, "y[i] = x[i] + SHIFT;"));
    subject.expect_same(kMerge);
    subject.expect_original_with({before[8] == 'S' ? "SHIFT=threadIdx.x" : "BASE=threadIdx.x"}, kMerge);
  }
}

TEST(OtherBuilds, AMacroWithArgumentsFromAFlag) {
  const Subject subject(elementwise("", "y[i] = CURVE(x[i]);"), {.defines = {"CURVE(v)=(2 * (v))"}});
  expect_only_tuned_build_changes(subject, kMerge, "CURVE(v)=((v) + threadIdx.x)");
}

TEST(OtherBuilds, AMacroWhoseNameIsPasted) {
  const Subject subject(
      elementwise("#ifndef TERM_1\n#define TERM_1 0\n#endif\n#define TERM(k) TERM_##k", "y[i] = x[i] + TERM(1);"));
  expect_only_tuned_build_changes(subject, kMerge, "TERM_1=threadIdx.x");
}

TEST(OtherBuilds, ABranchWhoseMacroChangesLaterIsMarked) {
  const Subject subject(elementwise(R"(#ifdef NOISY
__device__ float noise() { return threadIdx.x; }
#else
__device__ float noise() { return 0; }
#endif
#undef NOISY)",
                                    "y[i] = x[i] + noise();"));
  EXPECT_THAT(subject.patched(kMerge), HasSubstr("return 0; }\n#define Kernel_TUNED_WITH_THIS\n#endif"));
  expect_only_tuned_build_changes(subject, kMerge, "NOISY");
}

TEST(OtherBuilds, ABranchThatNothingCanTellApartIsRefused) {
  const Subject subject(elementwise("__device__ float noise();", "y[i] = x[i] + noise();", R"(#ifdef NOISY
__device__ float noise() { return threadIdx.x; }
#else
__device__ float noise() { return 0; }
#endif
#undef NOISY)"));
  EXPECT_THAT(subject.refusal(kMerge),
              HasSubstr("9: another build could not be told from this one: 'NOISY' is changed"));
}

TEST(OtherBuilds, AnotherFileThatIncludesTheKernel) {
  const std::string kernel = R"(__global__ void Kernel(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += noise();
}
inline void run() { Kernel<<<4, 32>>>(buffer<float>(128), 128); }
)";
  const auto includer = [](const char* noise) {
    return fmt::format(
        "#include \"test_program.h\"\n__device__ float noise() {{ return {}; }}\n#include \"kernel.h\"\nint main() {{ "
        "run(); }}\n",
        noise);
  };
  const Subject subject(includer("1"), {.headers = {{"kernel.h", kernel}}});
  subject.expect_same(kMerge);
  const Execution other =
      CpuProgram(includer("threadIdx.x"), {{"kernel.h", subject.patched_header(kMerge, "kernel.h")}}).run();
  EXPECT_THAT(other.kernels, ElementsAre("Kernel")) << other.log;
}

TEST(OtherBuilds, AnAssertionThatWasDropped) {
  const Subject subject(
      elementwise("#include <assert.h>", "assert(threadIdx.x == unsigned(i) % 32);\n    y[i] = x[i];"),
      {.defines = {"NDEBUG"}});
  EXPECT_THAT(subject.patched("specialize(block,32,1,1)"), HasSubstr("#if defined(NDEBUG)\n"));
}

TEST(OtherBuilds, AnEditedConstantRunsTheOriginal) {
  const Subject subject(elementwise("constexpr int kStep = 1;\n#define LAST 127\nenum { kFirst = 0 };",
                                    "y[i] = x[(kFirst + kStep * i) & LAST];"));
  const std::string patched = subject.patched("merge(x,4) vectorize(threads)");
  for (const auto& [before, after] : {std::pair<std::string, const char*>{"kStep = 1;", "kStep = 2;"},
                                      {"LAST 127", "LAST 63"},
                                      {"kFirst = 0 ", "kFirst = 1 "}}) {
    const Execution run = execute(std::string(patched).replace(patched.find(before), before.size(), after));
    EXPECT_THAT(run.kernels, ElementsAre("Kernel")) << run.log;
  }
}

TEST(OtherBuilds, ATunedKernelThatWouldNotFitIsNotCompiled) {
  const Subject subject(transposing("#ifndef TILE\n#define TILE 8\n#endif", "TILE"));
  const char* recipe = "merge(block.x,8) pad(tile,1)";
  expect_only_tuned_build_changes(subject, recipe, "TILE=16");
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-DTILE=64", "-std=c++14"}), "");
}

TEST(OtherBuilds, APaddingIsTheTunedBuildsAlone) {
  const Subject subject(transposing("#ifndef TILE\n#define TILE 8\n#endif\n#ifndef GAIN\n#define GAIN 2\n#endif",
                                    "TILE", "GAIN * in[y * 8 + x]"));
  EXPECT_THAT(subject.patched("pad(tile,1)"), HasSubstr("__shared__ float tile[TILE][TILE == 8 ? TILE + 1 : TILE];"));
  expect_only_tuned_build_changes(subject, "pad(tile,1)", "TILE=6");
  // 110 rows of 110 fit into 48 KiB, and rows of 112 do not.
  EXPECT_EQ(subject.nvcc_errors("pad(tile,2)", {"-DTILE=110"}), "");
}

TEST(OtherBuilds, APaddingOfConstantsThatOnlyAnEditChangesHasNoCondition) {
  const Subject subject(transposing("constexpr int kTile = 8;", "kTile"));
  EXPECT_THAT(subject.patched("pad(tile,1)"), AllOf(HasSubstr("tile[kTile][kTile + 1];"), Not(HasSubstr("assert"))));
}

TEST(OtherBuilds, AnEditInPlaceKeepsTheOriginalUnderElse) {
  const Subject subject(
      transposing("#ifdef SMALL\nconstexpr int kTile = 6;\n#else\nconstexpr int kTile = 8;\n#endif", "kTile"));
  EXPECT_THAT(subject.patched("swizzle(tile)"),
              AllOf(HasSubstr("{\n#if !defined(SMALL)\n"), HasSubstr("#else\n  __shared__"), Not(HasSubstr("_tuned"))));
  expect_only_tuned_build_changes(subject, "swizzle(tile)", "SMALL");
  EXPECT_THAT(subject.patched("pad(tile,1)"), HasSubstr("tile[kTile][is_as_tuned ? kTile + 1 : kTile]"));
  expect_only_tuned_build_changes(subject, "pad(tile,1)", "SMALL");
}

TEST(OtherBuilds, OnlyAnEditWithNoWayBackStopsTheBuild) {
  const Subject subject(transposing("#ifndef TILE\n#define TILE 8\n#endif", "TILE"));
  EXPECT_THAT(subject.patched("swizzle(tile)"), AllOf(HasSubstr("Kernel_tuned"), Not(HasSubstr("static_assert"))));
  expect_only_tuned_build_changes(subject, "swizzle(tile)", "TILE=6");
  EXPECT_EQ(subject.nvcc_errors("swizzle(tile)", {}, kInPlace), "");
  EXPECT_THAT(subject.nvcc_errors("swizzle(tile)", {"-DTILE=6"}, kInPlace), HasSubstr("static assertion failed"));
}

TEST(OtherBuilds, AnotherInstantiationKeepsItsLayout) {
  const Subject subject(R"(#include "test_program.h"
template <int kWidth> struct Move {
  __device__ static void one(float& to, const float* from) { reinterpret_cast<float4&>(to) = *reinterpret_cast<const float4*>(from); }
};
template <> struct Move<1> {
  __device__ static void one(float& to, const float* from) { to = *from; }
};
template <int kWidth>
__global__ void Kernel(float* out, const float* in) {
  __shared__ __align__(16) float tile[8][8];
  const int x = threadIdx.x, y = threadIdx.y;
  if (x % kWidth == 0) Move<kWidth>::one(tile[y][x], &in[y * 8 + x]);
  __syncthreads();
  out[y * 8 + x] = tile[x][y];
}
int main() {
  Kernel<1><<<1, dim3(8, 8)>>>(buffer<float>(64), buffer<float>(64));
  Kernel<4><<<1, dim3(8, 8)>>>(buffer<float>(64), buffer<float>(64));
})",
                        {.entry = "Kernel<1>"});
  EXPECT_THAT(subject.patched("pad(tile,1)"), HasSubstr("tile[8][kWidth == 1 ? 8 + 1 : 8]"));
  subject.expect_same("pad(tile,1)");
  EXPECT_THAT(subject.expect_same("swizzle(tile)").kernels, ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_EQ(subject.nvcc_errors("swizzle(tile)", {"-std=c++14"}), "");
}

TEST(OtherBuilds, AnotherArchitectureGetsAnEmptyKernelThatIsNeverLaunched) {
  const Subject subject(elementwise(R"(#if __CUDA_ARCH__ >= 800
__device__ int slot(int i) { return i; }
#else
__device__ int slot(int) { return blockIdx.x * blockDim.x + threadIdx.x; }
#endif)",
                                    "y[slot(i)] = x[i];"));
  EXPECT_THAT(subject.patched(kMerge),
              AllOf(HasSubstr("#if !(defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800)\n__launch_bounds__(1)"),
                    HasSubstr("limits.maxThreadsPerBlock > 1")));
  subject.expect_same(kMerge);
  subject.expect_fallback(kMerge, {.max_threads_per_block = 1});
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_90,code=sm_90"}),
            "");
}

TEST(OtherBuilds, LaunchBoundsAreOneArchitecturesAlone) {
  const Subject subject(elementwise("", "y[i] = x[i];"));
  const char* recipe = "specialize(block,256,1,1) launch-bounds(8)";
  EXPECT_EQ(subject.nvcc_errors(recipe, {"-arch=sm_89"}), "");
  const Subject chosen(
      elementwise("#if __CUDA_ARCH__ >= 800\n#define GAIN 2\n#else\n#define GAIN 3\n#endif", "y[i] = GAIN * x[i];"));
  for (const char* flag : {"-arch=sm_75", "-arch=sm_89", "-arch=sm_90"})
    EXPECT_EQ(chosen.nvcc_errors(recipe, {flag}), "");
  EXPECT_THAT(subject.refusal("specialize(block,256,1,1) launch-bounds(9)"),
              HasSubstr("sm_90 holds at most 8 blocks of 256"));
}

TEST(OtherBuilds, LeaveNoHelperUnused) {
  const Subject subject(R"(#ifndef GAIN
#define GAIN 2
#endif
__global__ void Kernel(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= GAIN; }
void run(float* y) { Kernel<<<4, 32>>>(y); })");
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-DGAIN=3"}), "");
}

TEST(OtherBuilds, AKernelWithCLinkageGetsATemplateForItsCopy) {
  for (const auto& [opening, closing] : {std::pair{"extern \"C\"", ""}, {"extern \"C\" {", "}"}}) {
    const Subject subject(elementwise(fmt::format("#define GAIN 2\n{}", opening), "y[i] = GAIN * x[i];", closing));
    EXPECT_EQ(subject.nvcc_errors(kMerge, {"-std=c++14"}), "");
  }
}

}  // namespace
}  // namespace autotune::testing

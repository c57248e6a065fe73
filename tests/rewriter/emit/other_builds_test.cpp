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

TEST(OtherBuilds, ASkippedOperatorCountsOnlyIfTheKernelUsesItsLike) {
  const std::string cell = R"(struct Cell { float v; };
__device__ float operator*(Cell a, double b) { return a.v * b; }
#ifdef NOISY
__device__ float operator*(Cell, float) { return threadIdx.x; }
#endif)";
  expect_only_tuned_build_changes(Subject(elementwise(cell, "y[i] = Cell{x[i]} * x[i];")), kMerge, "NOISY");
  EXPECT_THAT(Subject(elementwise(cell, "y[i] = Cell{x[i]}.v * x[i];")).patched(kMerge), Not(HasSubstr("defined(")));
}

TEST(OtherBuilds, ASkippedParameterDeclaresNothingUnlessAMacroTakesIt) {
  const auto with = [](const char* skipped) {
    return Subject(elementwise(fmt::format(R"(#define DEFINE(head) head(float) {{ return threadIdx.x; }}
__device__ float noise(double v) {{ return v; }}
#ifdef NOISY
{}
#endif)",
                                           skipped),
                               "y[i] = noise(x[i]);"));
  };
  EXPECT_THAT(with("void set(float* to, float noise) { *to = noise; }").patched(kMerge), Not(HasSubstr("defined(")));
  with("static __device__ DEFINE(float noise)").expect_original_with({"NOISY"}, kMerge);
}

TEST(OtherBuilds, ASkippedSpecialisationOfAMemberOperator) {
  const auto expect_guarded = [](const std::string& member, const std::string& special, const std::string& statement) {
    const std::string before =
        fmt::format(R"(struct Weight {{ template <class T> __device__ {} const {{ return 2; }} }};
#ifdef NOISY
template <> __device__ {} const {{ return threadIdx.x; }}
#endif)",
                    member, special);
    expect_only_tuned_build_changes(Subject(elementwise(before, "Weight w; " + statement)), kMerge, "NOISY");
  };
  expect_guarded("T operator()(T)", "float Weight::operator()(float)", "y[i] = w(x[i]);");
  expect_guarded("T operator[](T)", "float Weight::operator[](float)", "y[i] = w[x[i]];");
  expect_guarded("operator T()", "Weight::operator double()", "const double v = w; y[i] = v;");
}

TEST(OtherBuilds, AnOverloadThatAConstantEnables) {
  for (const char* head : {"template <class T> __device__ std::enable_if_t<kNoisy && sizeof(T), float>",
                           "template <class T, std::enable_if_t<kNoisy && sizeof(T), int> = 0> __device__ float"}) {
    const Subject subject(elementwise(fmt::format(R"(#include <type_traits>
#ifdef NOISY
constexpr bool kNoisy = true;
#else
constexpr bool kNoisy = false;
#endif
{} noise(T) {{ return threadIdx.x; }}
__device__ float noise(double v) {{ return v; }}
template <class T> __device__ float pass(T v) {{ return noise(v); }})",
                                                  head),
                                      "y[i] = pass(x[i]);"));
    expect_only_tuned_build_changes(subject, kMerge, "NOISY");
  }
}

TEST(OtherBuilds, AnOverloadThatLosesMayWinThroughItsSignature) {
  const Subject subject(elementwise(R"(#ifdef NOISY
typedef float Exact;
#else
typedef char* Exact;
#endif
__device__ float noise(double v) { return v; }
__device__ float noise(Exact) { return threadIdx.x; }
template <class T> __device__ float pass(T v) { return noise(v); })",
                                    "y[i] = pass(x[i]);"));
  expect_only_tuned_build_changes(subject, kMerge, "NOISY");
}

TEST(OtherBuilds, SoMayTheRivalOfAPlainCallAndASpecialisation) {
  const std::string exact =
      "#ifdef NOISY\ntypedef float Exact;\n#else\ntypedef char* Exact;\n#endif\n#ifndef NOISY\n#define NOISY "
      "0\n#endif\n";
  const std::string lag =
      "template <int N, class T = float> struct Lag { __device__ static float of() { return 0; } };\n";
  const std::string noisy = " { __device__ static float of() { return threadIdx.x; } };";
  const std::string any = "template <class T> __device__ float noise(T v) { return v; }\n";
  for (const auto& [rivals, value] : std::vector<std::pair<std::string, std::string>>{
           {any + "__device__ float noise(Exact) { return threadIdx.x; }", "noise(x[i])"},
           {any + "template <> __device__ float noise<Exact>(Exact) { return threadIdx.x; }", "noise(x[i])"},
           {lag + "template <> struct Lag<1, Exact>" + noisy, "Lag<1>::of()"},
           {lag + "template <class T> struct Lag<NOISY, T>" + noisy, "Lag<1>::of()"}}) {
    SCOPED_TRACE(rivals);
    expect_only_tuned_build_changes(Subject(elementwise(exact + rivals, "y[i] = " + value + ";")), kMerge, "NOISY=1");
  }
}

TEST(OtherBuilds, TheLanguagesVersionAsAValue) {
  const Subject subject(elementwise("constexpr int kOld = __cplusplus < 202002L;", "y[i] = x[i * kOld];"));
  EXPECT_THAT(subject.patched(kMerge), HasSubstr("#if __cplusplus == 201703"));
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-std=c++20"}), "");
}

TEST(OtherBuilds, AnIncludeGuardInsideAnotherConditionNeedsNoMark) {
  const Subject subject(elementwise("#include \"helper.h\"", "y[i] = twice(x[i]);"),
                        {.headers = {{"helper.h", R"(#if !defined(STABLE_ONLY)
#ifndef HELPER_H
#define HELPER_H
__device__ inline float twice(float v) { return 2 * v; }
#endif
#endif
)"}}});
  EXPECT_THAT(subject.patched(kMerge), Not(HasSubstr("TUNED_WITH_THIS")));
  subject.expect_same(kMerge);
}

TEST(OtherBuilds, AnInstalledPackagesHeaderIsNeverMarked) {
  const Subject subject(elementwise("#include \"site-packages/noise.h\"", "y[i] = x[i] + noise();"),
                        {.headers = {{"site-packages/noise.h", R"(#ifdef NOISY
__device__ float noise() { return threadIdx.x; }
#else
__device__ float noise() { return 0; }
#endif
#undef NOISY
)"}}});
  EXPECT_THAT(subject.refusal(kMerge), HasSubstr("an edit of this installed header"));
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
  EXPECT_THAT(subject.patched(kMerge),
              HasSubstr("return 0; }\n// cuda-autotune: tells the tuned Kernel whether a build compiles this.\n"
                        "#define Kernel_TUNED_WITH_THIS\n#endif"));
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
  subject.expect_original_with({"TILE=6"}, "swizzle(tile)", kInPlace);
  EXPECT_THAT(subject.nvcc_errors("swizzle(tile)", {"-DTILE=4+4"}, kInPlace), HasSubstr("static assertion failed"));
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

TEST(OtherBuilds, LeaveNoHostFunctionUnused) {
  const Subject subject(R"(__global__ void Kernel(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
#ifndef SKIP
void run(float* y) { Kernel<<<4, 32>>>(y); }
#endif)");
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-DSKIP", "-std=c++14"}), "");
}

TEST(OtherBuilds, LeaveNothingUnusedInAnUnnamedNamespace) {
  const Subject subject(R"(#ifndef TILE
#define TILE 32
#endif
namespace {
__global__ void Kernel(float* y) {
  __shared__ float tile[TILE * TILE];
  tile[threadIdx.y * TILE + threadIdx.x] = *y;
  __syncthreads();
  y[threadIdx.y * TILE + threadIdx.x] = tile[threadIdx.x * TILE + threadIdx.y];
}
}
void run(float* y) { Kernel<<<1, dim3(TILE, TILE)>>>(y); })");
  EXPECT_EQ(subject.nvcc_errors("swizzle(tile,32)", {"-DTILE=16"}), "");
}

TEST(OtherBuilds, AStaticFunctionMayLoseItsLastCallToItsCopy) {
  const Subject subject(R"(__constant__ float table[256];
static __device__ float look(int i) { return table[i & 255]; }
__global__ void Kernel(float* y, const int* x) { y[threadIdx.x] = look(x[threadIdx.x]); })");
  EXPECT_EQ(subject.nvcc_errors("constant(table,shared)", {}), "");
}

TEST(OtherBuilds, MayLackThePaddedArray) {
  const Subject subject(R"(__global__ void Kernel(float* y) {
#ifndef NAIVE
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = *y;
  __syncthreads();
  y[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
#endif
  *y = 1;
})");
  EXPECT_EQ(subject.nvcc_errors("pad(tile,1)", {"-DNAIVE"}), "");
}

TEST(OtherBuilds, AnExtentThatAFunctionOrAMemberGives) {
  for (const auto& [before, size] : {std::pair{"__host__ __device__ constexpr int side() { return TILE; }", "side()"},
                                     {"struct Shape { int side = TILE; };\nconstexpr Shape kShape;", "kShape.side"}}) {
    const Subject subject(transposing(fmt::format("#ifndef TILE\n#define TILE 8\n#endif\n{}", before), size));
    EXPECT_THAT(subject.patched("pad(tile,2)"), HasSubstr("TILE == 8 ?"));
  }
}

TEST(OtherBuilds, ARestrictThatAMacroGives) {
  const Subject subject(R"(#include "test_program.h"
#ifdef APART
#define RESTRICT __restrict__
#else
#define RESTRICT
#endif
__global__ void Kernel(float* RESTRICT y, const float* RESTRICT x, int n) {
  for (int j = 0; j < n; ++j) y[0] += x[j];
}
int main() {
  float* y = buffer<float>(8) + 4;
#ifdef APART
  Kernel<<<1, 1>>>(y, buffer<float>(8), 8);
#else
  Kernel<<<1, 1>>>(y, y - 4, 8);
#endif
})",
                        {.defines = {"APART"}});
  subject.expect_same("accumulate(j@8)");
  subject.expect_original_with({}, "accumulate(j@8)");
}

TEST(OtherBuilds, TheArchitectureAsAValue) {
  const std::string guard = "defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900";
  const Subject number(transposing("#ifdef __CUDA_ARCH__\n#define ARCH __CUDA_ARCH__\n#else\n#define ARCH 0\n#endif",
                                   "ARCH >= 800 ? 8 : 6"));
  EXPECT_THAT(number.patched("swizzle(tile)"), HasSubstr(guard));
  const Subject target(elementwise(R"(#include <nv/target>
__device__ int slot(int i) { NV_IF_ELSE_TARGET(NV_PROVIDES_SM_80, (return i;), (return threadIdx.x;)) })",
                                   "y[slot(i)] = x[i];"));
  EXPECT_THAT(target.patched(kMerge), HasSubstr(guard));
}

TEST(OtherBuilds, ATemplateArgumentThatTheyDoNotDeclare) {
  const Subject subject(R"(#ifdef NARROW
#include <cuda_bf16.h>
#endif
template <class T>
__global__ void Kernel(T* y, const T* x) { y[blockIdx.x * blockDim.x + threadIdx.x] = *x; }
template <class T>
void run(T* y) { Kernel<T><<<4, 32>>>(y, y); }
template void run(float*);
#ifdef NARROW
template void run(__nv_bfloat16*);
#endif)",
                        {.entry = "Kernel<__nv_bfloat16>", .defines = {"NARROW"}});
  EXPECT_EQ(subject.nvcc_errors(kMerge, {"-UNARROW"}), "");
}

TEST(OtherBuilds, ARivalKernelInAHeaderThatIsSkipped) {
  const std::string kernel = "__global__ void Kernel(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }\n";
  const auto refusal_beside = [&](const std::string& other) {
    return Subject(
               "#ifdef NEW\n#include \"new.h\"\n#else\n#include \"old.h\"\n#endif\n"
               "void run(float* y) { Kernel<<<4, 32>>>(y); }",
               {.headers = {{"old.h", kernel}, {"new.h", other}}})
        .refusal(kMerge);
  };
  EXPECT_THAT(refusal_beside(kernel), HasSubstr("an #if gives another build the definition of it in"));
  EXPECT_EQ(refusal_beside("void other();\n"), "not refused");
}

TEST(OtherBuilds, AMacroThatMayAddParametersOrSettings) {
  const auto refusal_of = [](const char* parameters, const char* settings) {
    return Subject(fmt::format(R"(#ifdef MORE
#define FIRST float gain,
#else
#define FIRST
#endif
#ifndef REST
#define REST
#endif
#define SHAPE 4, 32
__global__ void Kernel({}) {{ y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }}
void run(float* y) {{ Kernel<<<{}>>>(y); }})",
                               parameters, settings))
        .refusal(kMerge);
  };
  EXPECT_EQ(refusal_of("float* y", "4, 32"), "not refused");
  for (const char* parameters : {"FIRST float* y", "float* y REST"})
    EXPECT_THAT(refusal_of(parameters, "4, 32"), HasSubstr("a macro writes some of its parameters"));
  for (const char* settings : {"SHAPE", "4, 32 REST"})
    EXPECT_THAT(refusal_of("float* y", settings), HasSubstr("no launch can be sent"));
}

TEST(OtherBuilds, ALaunchThatMayChooseAnotherOverloadIsLeftAlone) {
  const Subject subject(R"(#define GAIN 2
typedef int Gain;
#ifndef OTHER
int chosen = 2;
#endif
__global__ void Kernel(float* y, int gain) { y[blockIdx.x * blockDim.x + threadIdx.x] *= gain; }
__global__ void Kernel(float* y, float gain) { y[blockIdx.x * blockDim.x + threadIdx.x] *= gain; }
void run(float* y, int plain, Gain named) {
  const auto deduced = named;
  Kernel<<<4, 32>>>(y, plain + 1);
  Kernel<<<4, 32>>>(y, GAIN);
  Kernel<<<4, 32>>>(y, deduced);
  Kernel<<<4, 32>>>(y, chosen);
})",
                        {.entry = "Kernel(float *, int)"});
  EXPECT_THAT(subject.patched(kMerge), AllOf(HasSubstr("0, 0, y, plain + 1)"), HasSubstr(">>>(y, GAIN)"),
                                             HasSubstr(">>>(y, deduced)"), HasSubstr(">>>(y, chosen)")));
}

bool is_redirected(const std::string& source, const std::string& entry = "Kernel") try {
  const std::string kernel = "__global__ void Kernel(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }";
  const std::string patched = Subject(fmt::format(fmt::runtime(source), kernel), {.entry = entry}).patched(kMerge);
  return patched.find("<<<4, 32>>>") == std::string::npos;
} catch (const rewriter::Refused& refused) {
  EXPECT_THAT(refused.what(), HasSubstr("no launch can be sent"));
  return false;
}

TEST(OtherBuilds, ALaunchIsLeftAloneIfItsNameMayMeanAnotherKernel) {
  const auto with = [](const std::string& before, const std::string& launch) {
    return is_redirected("namespace one {{ {0} }}\nnamespace two {{ struct Tag; {0} }}\n" + before +
                             "\nvoid run(float* y) {{\n" + launch + "<<<4, 32>>>(y); }}",
                         "one::Kernel");
  };
  EXPECT_TRUE(with("", "one::Kernel"));
  EXPECT_TRUE(with("namespace best = one;", "best::Kernel"));
  EXPECT_TRUE(with("using namespace one;", "Kernel"));
  EXPECT_FALSE(with("#ifdef FAST\n#define Kernel Other\n#endif", "one::Kernel"));
  EXPECT_FALSE(with("#ifndef BEST\n#define BEST one\n#endif", "BEST::Kernel"));
  EXPECT_FALSE(with("#ifdef TWO\nnamespace best = two;\n#else\nnamespace best = one;\n#endif", "best::Kernel"));
  EXPECT_FALSE(with("#ifdef TWO\nusing namespace two;\n#else\nusing namespace one;\n#endif", "Kernel"));
  EXPECT_FALSE(with("using namespace one;", "#ifdef TWO\nusing two::Kernel;\n#endif\nKernel"));
  EXPECT_FALSE(
      is_redirected("namespace one {{ {0} }}\nnamespace two {{ struct Tag; __global__ void Kernel(Tag*); }}\n"
                    "using namespace one;\ntemplate <class T> void run(T* y) {{ Kernel<<<4, 32>>>(y); }}\n"
                    "template void run(float*);",
                    "one::Kernel"));
}

TEST(OtherBuilds, AHostFunctionOfTheKernelsNameKeepsNoLaunchFromIt) {
  EXPECT_TRUE(
      is_redirected("namespace library {{ struct Tensor; void Kernel(Tensor*); }}\n{}\n"
                    "template <class T> void run(T* y) {{ Kernel<<<4, 32>>>(y); }}\ntemplate void run(float*);"));
}

TEST(OtherBuilds, ALaunchIsLeftAloneIfABuildCouldNotCallTheHostFunction) {
  const std::string run = "void run(float* y) {{ Kernel<<<4, 32>>>(y); }}\n";
  EXPECT_TRUE(is_redirected("#ifndef NO_GPU\n{}\n#endif\n#ifndef NO_GPU\n" + run + "#endif"));
  EXPECT_FALSE(is_redirected("#ifdef PREBUILT\n__global__ void Kernel(float*);\n#else\n{}\n#endif\n" + run));
  EXPECT_FALSE(is_redirected("__global__ void Kernel(float*);\n#ifndef PREBUILT\n{}\n#endif\n" + run));
  const std::string macro = "{}\n#define RUN(y) Kernel<<<4, 32>>>(y)\nvoid run(float* y) {{ RUN(y); }}\n#ifdef MORE\n";
  EXPECT_TRUE(is_redirected(macro + "void more(float* y) {{ RUN(y); }}\n#endif"));
  EXPECT_FALSE(is_redirected(macro + "__global__ void More(float* y) {{ RUN(y); }}\n#endif"));
}

TEST(OtherBuilds, ALaunchIsLeftAloneIfOneMoreCopyOfAnArgumentCouldFreeWhatItOwns) {
  const auto with = [](const std::string& members) {
    return is_redirected(
        "struct Own {{ float* y; Own(); " + members +
        " }}; struct Held {{ Own own; }};\n"
        "__global__ void Kernel(Held held) {{ held.own.y[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }}\n"
        "void run() {{ Kernel<<<4, 32>>>(Held()); }}");
  };
  EXPECT_FALSE(with("~Own() {{ cudaFree(y); }}"));
  EXPECT_TRUE(with("~Own() {{}}"));
  EXPECT_TRUE(with("Own(const Own&); ~Own();"));
}

TEST(OtherBuilds, AKernelWithCLinkageGetsATemplateForItsCopy) {
  for (const auto& [opening, closing] : {std::pair{"extern \"C\"", ""}, {"extern \"C\" {", "}"}}) {
    const Subject subject(elementwise(fmt::format("#define GAIN 2\n{}", opening), "y[i] = GAIN * x[i];", closing));
    EXPECT_EQ(subject.nvcc_errors(kMerge, {"-std=c++14"}), "");
  }
}

TEST(OtherBuilds, IntegerTypesThatStartWithTheSameWordAreToldApart) {
  for (const char* tuned : {"unsigned", "unsigned int"}) {
    const Subject subject(R"(#include "test_program.h"
template <class T>
struct Box { T content; };
__global__ void Kernel(WORD* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  auto box = Box<WORD>{y[i]};
  y[i] = box.content + 1;
}
int main() { Kernel<<<3, 8>>>(buffer<WORD>(24)); })",
                          {.defines = {std::string("WORD=") + tuned}});
    subject.expect_same("merge(x,2)");
    subject.expect_original_with({"WORD=unsigned long long"}, "merge(x,2)");
  }
}

}  // namespace
}  // namespace autotune::testing

#include <fmt/format.h>

#include <sstream>

#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr auto kGuarded = rewriter::DiffKind::kGuarded;
constexpr const char* kMerge = "merge(x,2)";

// Puts a kernel's body in the place of each `@`, on one line. The text's first line becomes line 2.
std::string program(std::string text) {
  for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@'))
    text.replace(at, 1, "{ const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) data[i] += 1; }");
  return "#include \"test_program.h\"\n" + text;
}

void expect_nvcc_builds(const std::string& source, const std::string& standard) {
  const TempFolder folder;
  folder.write("test_program.h", "template <class T> T* buffer(int);");
  const ProcessResult result =
      run_program({nvcc_program(), "-c", "-std=" + standard, "-arch=sm_90", folder.write("program.cu", source)},
                  {.folder = folder.path()});
  EXPECT_EQ(result.status, 0) << result.errors << source;
}

std::string guarded_refusal(const Subject& subject) {
  try {
    subject.patched("original", kGuarded);
  } catch (const rewriter::Refused& refused) {
    return fmt::format("{}: {}", refused.refusal().place.line, refused.refusal().reason);
  }
  return "not refused";
}

TEST(Guarded, AddsTheTunedKernelAndAHostFunctionThatFallsBack) {
  const Subject subject(program(R"(__global__ void Kernel(float* __restrict__ data, int n) @;  // adds one
int main() {
  Kernel<<<4, 8>>>(buffer<float>(30), 30);
  Kernel<<<5, 7>>>(buffer<float>(30), 30);
})"));
  EXPECT_THAT(subject.patched(kMerge), AllOf(HasSubstr("};  // adds one\n\n"), HasSubstr(R"(
[[maybe_unused]] static inline void Kernel_launch(dim3 grid, dim3 block, size_t shared_bytes,
    cudaStream_t stream, float* data, int n) {
  if (block.x % 2 == 0 && size_t(grid.x) * block.x <= 0x7fffffff) {
    static thread_local cudaFuncAttributes limits;  // asked for once, and after a change of GPU
    static thread_local int gpus = 0, known_gpu = -1;
    int gpu = 0;
    if (gpus != 1 && cudaGetDeviceCount(&gpus) == cudaSuccess) cudaGetDevice(&gpu);
    if (gpu != known_gpu && !::getenv("CUDA_AUTOTUNE_OFF") &&
        cudaFuncGetAttributes(&limits, Kernel_tuned) == cudaSuccess) known_gpu = gpu;
    if (gpu == known_gpu &&
        size_t(block.x) * block.y * block.z <= size_t(limits.maxThreadsPerBlock) &&
        shared_bytes <= size_t(limits.maxDynamicSharedSizeBytes)) {
      const dim3 tuned_grid((grid.x + 1) / 2, grid.y, grid.z);
      Kernel_tuned<<<tuned_grid, block, shared_bytes, stream>>>(grid, data, n);
      return;
    }
  }
  Kernel<<<grid, block, shared_bytes, stream>>>(data, n);
}  // cuda-autotune: end of Kernel_launch
int main() {
  Kernel_launch(4, 8, 0, 0, buffer<float>(30), 30);)")));
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned", "Kernel"));
  subject.expect_fallback(kMerge, {.max_threads_per_block = 4});
}

TEST(Guarded, AKernelThatNothingLaunchesGetsAHostFunctionToCall) {
  const Subject bare(program("__global__ void Kernel(float* data, int n) @"));
  EXPECT_EQ(bare.kernel().patch(rewriter::parse_recipe(kMerge), kGuarded).launcher_to_call, "Kernel_launch");
  expect_nvcc_builds(bare.patched(kMerge) + "\nvoid run(float* p) { Kernel_launch(4, 8, 0, 0, p, 30); }", "c++17");

  const Subject launched(
      program("__global__ void Kernel(float* data, int n) @\nvoid run() { Kernel<<<4, 8>>>(0, 0); }"));
  EXPECT_EQ(launched.kernel().patch(rewriter::parse_recipe(kMerge), kGuarded).launcher_to_call, "");
}

TEST(Guarded, RedirectsEachLaunchThatItSafelyCan) {
  const Subject subject(program(R"(void __global__ __launch_bounds__(64) Kernel(float* data, int n = 30);
void early() { Kernel<<<4, 8>>>(buffer<float>(30)); }
void __global__ __launch_bounds__(64) Kernel(float* data,  // # of elements: n
                                             int n) @
#define LAUNCH(p) Kernel<<<4, 8>>>(p, 30)
template <class T> void generic(T* p) { Kernel<<<4, 8, 16>>>(p, 30); }
struct Runner { void run(float* p) { Kernel<<<4, 8, 0, 0>>>(p, 30); } };
int main() {
  float* p = buffer<float>(32);
  early();
  generic(p);
  Runner().run(p);
  [&] { Kernel <<< dim3(4), 8 >>> (p); }();
  Kernel<<<4, 8>>>
      (p, 30);
  LAUNCH(p);
  auto* pointer = Kernel;
  pointer<<<4, 8>>>(p, 30);
  int blocks = 2;
  Kernel<<<blocks++, 8>>>(p, blocks * 4);
  Kernel<<<4, 8
#ifdef EXTRA
           , 16
#endif
           >>>(p, 30);
})"));
  const std::string patched = subject.patched(kMerge);
  EXPECT_THAT(patched, AllOf(HasSubstr("Kernel_launch(dim3(4), 8, 0, 0, p);"),
                             HasSubstr("Kernel_launch(4, 8, 0, 0,\n      p, 30);")));
  const std::string tuned = "Kernel_tuned";
  EXPECT_THAT(subject.expect_same(kMerge).kernels,
              ElementsAre(tuned, tuned, tuned, tuned, tuned, tuned, "pointer", "Kernel", "Kernel"));
  EXPECT_THAT(subject.expect_same(kMerge, {}, {.max_dynamic_shared_bytes = 8}).kernels[1], "Kernel");
  expect_nvcc_builds(patched, "c++14");
}

TEST(Guarded, TunesOneInstantiationInANamespace) {
  const Subject subject(program(R"(namespace lib {
  enum class Mode { kSlow, kFast };
  template <class T, Mode M, bool B>
  static __global__ void Kernel(T* data, int n);
  template <class T> void generic(T* p) { Kernel<T, Mode::kFast, true><<<4, 8>>>(p, 30); }
  template <class T, Mode M, bool B>
  static __global__ void Kernel(T* data, int n) @
}
int main() {
  lib::Kernel<float, lib::Mode::kFast, true><<<4, 8>>>(buffer<float>(30), 30);
  lib::Kernel<float, lib::Mode::kSlow, true><<<4, 8>>>(buffer<float>(30), 30);
  lib::generic(buffer<float>(30));
  lib::generic(buffer<int>(30));
})"),
                        {.entry = "lib::Kernel<float,lib::Mode::kFast,true>"});
  const std::string patched = subject.patched(kMerge);
  EXPECT_THAT(patched, HasSubstr("lib::Kernel<float, lib::Mode::kSlow, true><<<4, 8>>>"));
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned", "Kernel", "Kernel_tuned", "Kernel"));
  expect_nvcc_builds(patched, "c++14");
}

TEST(Guarded, PassesAttributesOnToTheTunedOverload) {
  const Subject subject(program(R"(__global__ void Kernel(float* data, int n) @
__global__ void Kernel(int* data, int n) @
int main() {
  void (*chosen)(float*, int) = Kernel;
  cudaFuncSetAttribute(chosen, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
  Kernel<<<4, 8, 60000>>>(buffer<float>(30), 30);
  Kernel<<<4, 8>>>(buffer<int>(30), 30);
})"),
                        {.entry = "Kernel(float*,int)"});
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned", "Kernel"));
  expect_nvcc_builds(subject.patched(kMerge), "c++17");
}

TEST(Guarded, AvoidsTheUsersNamesAndKeepsLinesShort) {
  const Subject subject(program(R"(#define limits 3
struct grid { int cells; };
int scale_tuned, scale_launch;
__global__ void scale(float* data, int n, float scale, grid block, int stream, const int, float const* = nullptr,
                      int a_parameter_with_a_long_name = 1, int another_parameter_with_a_long_name = 2) @
int main() { scale<<<4, 8>>>(buffer<float>(30), 30, 2, grid{1}, 0, 0); })"),
                        {.entry = "scale"});
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("scale_tuned2"));
  const std::string patched = subject.patched(kMerge);
  std::istringstream lines(patched.substr(patched.find("static inline")));
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 100) << line;
}

TEST(Guarded, KeepsContinuedLinesLinedUp) {
  const Subject subject(program(R"(__global__ void Kernel(float* data,
                       int n) {
    data[blockIdx.x * blockDim.x + threadIdx.x] = n;
}
void run(float* p) {
    Kernel<<<4, 8>>>  // all of it
        (p, 30);
})"));
  EXPECT_THAT(subject.patched(kMerge), HasSubstr("Kernel_launch(4, 8, 0, 0,  // all of it\n        p, 30);"));
  EXPECT_THAT(subject.patched(kMerge), HasSubstr(R"(
__global__ void Kernel_tuned(dim3 original_grid,
                             float* data,
                             int n) {
    constexpr)"));
}

TEST(Guarded, KeepsHelpersOutOfCLinkage) {
  const std::string kernel = R"(__global__ void Kernel(float* data, int n) {
  float seen[4] = {};
  seen[n % 4] = 1;
  data[threadIdx.x] = seen[threadIdx.x % 4];
})";
  for (const std::string& linked : {"extern \"C\" " + kernel, "extern \"C\" {\n" + kernel + "\n}"}) {
    const Subject subject(program(linked + "\nint main() { Kernel<<<1, 8>>>(buffer<float>(8), 2); }"));
    subject.expect_same("registers(seen)");
    EXPECT_THAT(subject.expect_same("registers(seen)", kGuarded).kernels, ElementsAre("Kernel_tuned"));
    if (linked.ends_with("}\n}")) expect_nvcc_builds(subject.patched("registers(seen)", kGuarded), "c++14");
  }
}

TEST(Guarded, PatchesAHeaderAndTheFileThatLaunches) {
  const Subject subject(
      "#include \"lib/kernel.cuh\"\nint main() { Kernel<<<4, 8>>>(buffer<float>(30), 30); }",
      {.headers = {
           {"lib/kernel.cuh", program("template <class T, int = 0> struct Unused;\n"
                                      "template <class T, int N = 1> __global__ void Kernel(T* data, int n) @")}}});
  EXPECT_THAT(subject.patched(kMerge), HasSubstr("Kernel_launch(4, 8, 0, 0, "));
  EXPECT_THAT(subject.patched_header(kMerge, "lib/kernel.cuh"), HasSubstr("std::is_same<T, float>::value && N == 1"));
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned"));
}

TEST(Guarded, RunsAgainOnItsOwnOutput) {
  const Subject first(
      program("__global__ void Kernel(float* data, int n) @\n"
              "int main() { Kernel<<<4, 8>>>(buffer<float>(30), 30); Kernel<<<9, 3>>>(buffer<float>(30), 30); }"));
  const std::string once = first.patched(kMerge);
  EXPECT_THAT(Subject(once).expect_same("original", kGuarded).kernels, ElementsAre("Kernel_tuned", "Kernel_tuned2"));
  EXPECT_THAT(Subject(once, {.entry = "Kernel_tuned"}).expect_same("original", kGuarded).kernels,
              ElementsAre("Kernel_tuned_tuned", "Kernel"));
}

TEST(Guarded, CopiesMacrosThatTheKernelDefinesForItself) {
  const Subject subject(program(R"(__global__ void Kernel(float* data) {
#define AT(i) data[i]
  static const float kStep = 2;
  AT(threadIdx.x) += kStep;
#undef AT
}
int main() { Kernel<<<1, 8>>>(buffer<float>(8)); })"));
  EXPECT_THAT(subject.expect_same("original", kGuarded).kernels, ElementsAre("Kernel_tuned"));
}

TEST(Guarded, TakesAKernelWithNoParameters) {
  const Subject subject(R"(#include "test_program.h"
__device__ float data[32];
namespace {
__global__ void Kernel(void) { data[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x; }
}
__global__ void Read(float* out) { out[threadIdx.x] = data[threadIdx.x]; }
int main() {
  Kernel<<<4, 8>>>();
  Read<<<1, 32>>>(buffer<float>(32));
})");
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned", "Read"));
}

TEST(Guarded, NamesAToolkitTypeThatAHeaderIncludes) {
  const Subject subject(
      "#include <cuda_fp16.h>\n#include \"kernel.cuh\"\nvoid run(float* p) { Kernel<__half, float4><<<4, 8>>>(p, 30); "
      "}",
      {.headers = {
           {"kernel.cuh", program("#include <cuda_fp16.h>\n"
                                  "template <class T, class V> __global__ void Kernel(float* data, int n) @")}}});
  EXPECT_EQ(guarded_refusal(subject), "not refused");
}

struct Obstacle {
  const char* name;
  const char* source;
  const char* reason;
};

class GuardedRefusal : public ::testing::TestWithParam<Obstacle> {};

TEST_P(GuardedRefusal, GivesTheLineAndTheCause) {
  EXPECT_THAT(guarded_refusal(Subject(program(GetParam().source))), ::testing::MatchesRegex(GetParam().reason));
}

#define LAUNCHED "\nvoid run(float* p) { Kernel<<<4, 8>>>(p, 30); }"

INSTANTIATE_TEST_SUITE_P(
    , GuardedRefusal,
    ::testing::Values(Obstacle{"OnlyIndirectLaunches",
                               "__global__ void Kernel(float* data, int n) @\n"
                               "void run(float* p) { auto* pointer = Kernel; pointer<<<4, 8>>>(p, 30); }",
                               "2: .*no launch can be sent to one.*"},
                      Obstacle{"StaticInALambda",
                               "__global__ void Kernel(float* data, int n) {\n*data = [] { static int calls; return "
                               "++calls; }(); }" LAUNCHED,
                               "3: .*its own static variable"},
                      Obstacle{"StaticFromAMacro",
                               "#define KEPT static int\n__global__ void Kernel(float* data, int n) {\nKEPT calls; "
                               "*data = ++calls; }" LAUNCHED,
                               "4: .*its own static 'calls'"},
                      Obstacle{"MacroChangedInside",
                               "#define STEP 1\n__global__ void Kernel(float* data, int n) { *data = STEP;\n"
                               "#undef STEP\n#define STEP 2\ndata[1] = STEP; }" LAUNCHED,
                               "4: .*changes the macro STEP"},
                      Obstacle{"RivalDefinition",
                               "#ifndef OTHER\n__global__ void Kernel(float* data, int n) @\n"
                               "#else\n__global__ void Kernel(float* data, int n) {}\n#endif" LAUNCHED,
                               "5: .*another definition of it"},
                      Obstacle{"RivalSignature",
                               "#ifndef OTHER\n__global__ void\n#else\nstatic __global__ void\n#endif\nKernel(float* "
                               "data, int n) @" LAUNCHED,
                               "4: .*an #if starts before it.*"},
                      Obstacle{"Friend",
                               "__global__ void Kernel(float* data, int n);\n"
                               "class Secret { friend __global__ void Kernel(float*, int); };\n"
                               "__global__ void Kernel(float* data, int n) @" LAUNCHED,
                               "4: .*as a friend"},
                      Obstacle{"TypeDeclaredLater",
                               "template <class T> __global__ void Kernel(float* data, int n) @\nenum Later {};\n"
                               "void run(float* p) { Kernel<Later><<<4, 8>>>(p, 30); }",
                               "2: .*'Later' is not declared where the kernel is"}),
    [](const auto& each) { return each.param.name; });

TEST(Guarded, RefusesATypeThatOnlyOneIncluderOfTheHeaderHas) {
  const Subject subject(
      "struct Mine {};\n#include \"kernel.cuh\"\nvoid run(float* p) { Kernel<Mine><<<4, 8>>>(p, 30); }",
      {.headers = {{"kernel.cuh", program("template <class T> __global__ void Kernel(float* data, int n) @")}}});
  EXPECT_THAT(guarded_refusal(subject), HasSubstr("it is written before the kernel's definition"));
}

}  // namespace
}  // namespace autotune::testing

// What the host function of a guarded diff does at run time, and beside other diffs.
#include <fmt/format.h>

#include "tests/rewriter/subject.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kMerge = "merge(x,2)";

std::string program(const std::string& rest) {
  return R"(#include "test_program.h"
__global__ void Kernel(float* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += 1;
}
void run(float* data, int threads, cudaStream_t stream = 0) { Kernel<<<4, threads, 0, stream>>>(data, 28); }
)" + rest;
}

// The program cannot name the executor's counters until it is patched, since Clang parses it as CUDA.
std::string output_with(const std::string& statements) {
  std::string patched = Subject(program("int main() { float* p = buffer<float>(32); /*here*/ }")).patched(kMerge);
  patched.replace(patched.find("/*here*/"), 0, "using namespace autotune::testing; " + statements);
  const Execution run = execute(patched);
  EXPECT_TRUE(run.succeeded) << run.log;
  return run.output;
}

TEST(Launcher, AsksTheDriverOnlyOnce) {
  EXPECT_THAT(output_with(R"(run(p, 8); queries = 0; run(p, 8); run(p, 16); printf("%d;", queries);)"),
              StartsWith("0;"));
}

TEST(Launcher, AsksNothingForALaunchThatItsRuleRejects) {
  EXPECT_THAT(output_with(R"(run(p, 7); printf("%d;", queries);)"), StartsWith("0;"));
}

TEST(Launcher, AsksForTheLimitsAgainOnAnotherGpu) {
  EXPECT_THAT(output_with(R"(device_count = 2; run(p, 8);
                             queries = 0; run(p, 8); const int on_the_same = queries;
                             queries = 0; current_device = 1; run(p, 8); printf("%d;", queries - on_the_same);)"),
              StartsWith("1;"));
}

TEST(Launcher, AsksForNoLimitsThatHoldInEveryBuild) {
  const auto asks = [](int threads, const std::string& steps, const std::string& bytes = "0") {
    const Subject subject(program(
        fmt::format("void other(float* p) {{ Kernel<<<1, {}, {}>>>(p, 1); }}\nint main() {{}}", threads, bytes)));
    const std::string recipe = fmt::format("specialize(block,{},1,1) {} merge(block.x,2)", threads, steps);
    return subject.patched(recipe).find("cudaFuncGetAttributes") != std::string::npos;
  };
  EXPECT_FALSE(asks(256, ""));
  EXPECT_TRUE(asks(512, ""));
  EXPECT_TRUE(asks(64, "block-shape(256,1,1)"));
  EXPECT_FALSE(asks(512, "launch-bounds(1)"));
  EXPECT_TRUE(asks(256, "", "64"));
}

TEST(Launcher, ThatAsksForNoLimitsStillLeavesDynamicSharedMemoryAndTheSwitchToTheOriginal) {
  const std::string patched = Subject(program("int main() { float* p = buffer<float>(32); /*here*/ }"))
                                  .patched("specialize(block,8,1,1) merge(block.x,2)");
  const auto kernels_of = [&](const std::string& statements) {
    return execute(std::string(patched).insert(patched.find("/*here*/"), statements)).kernels;
  };
  EXPECT_THAT(kernels_of("run(p, 8); Kernel_launch(4, 8, 64, 0, p, 28);"), ElementsAre("Kernel_tuned", "Kernel"));
  EXPECT_THAT(kernels_of(R"(setenv("CUDA_AUTOTUNE_OFF", "", 1); run(p, 8);)"), ElementsAre("Kernel"));
}

constexpr const char* kCapturing = R"(int main() {
  float* p = buffer<float>(32);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  run(p, 8, stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  run(p, 8, stream);
})";

TEST(Launcher, AGraphGetsTheOriginalIfTheProgramMayLookAtItsNodes) {
  for (const char* looks : {"#ifdef __clang_cuda_runtime_wrapper\nvoid edit(cudaGraphNode_t node);\n#endif\n",
                            "void elsewhere();\ninline void unused() { elsewhere(); }\n"}) {
    const Subject subject(program(looks + std::string(kCapturing)));
    EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned", "Kernel"));
  }
  EXPECT_THAT(Subject(program("")).patched(kMerge), HasSubstr("cudaStreamIsCapturing"));
}

TEST(Launcher, AWholeProgramThatOnlyReplaysItsGraphGetsTheTunedKernel) {
  const Subject subject(program(kCapturing));
  EXPECT_THAT(subject.patched(kMerge), Not(HasSubstr("cudaStreamIsCapturing")));
  EXPECT_THAT(subject.expect_same(kMerge).kernels, ElementsAre("Kernel_tuned", "Kernel_tuned"));
}

std::string patched_header(const std::string& text, const std::string& entry, const std::string& recipe) {
  return Subject("#include \"kernel.cuh\"\n", {.entry = entry, .headers = {{"kernel.cuh", text}}})
      .patched_header(recipe, "kernel.cuh");
}

TEST(Launcher, TheDiffsOfTwoHeadersBuildInOneUnit) {
  const TempFolder folder;
  for (const char* name : {"Add", "Subtract"}) {
    folder.write(fmt::format("{}.cuh", name), patched_header(fmt::format(R"(#ifndef {0}_GAIN
#define {0}_GAIN 2
#endif
static __global__ void {0}(float* y, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += {0}_GAIN * x[i];
}}
inline void run_{0}(float* y) {{ {0}<<<4, 32>>>(y, y + 128, 128); }}
)",
                                                                         name),
                                                             name, "merge(x,4) vectorize(threads)"));
  }
  EXPECT_EQ(nvcc_errors(folder.write("both.cu", "#include \"Add.cuh\"\n#include \"Subtract.cuh\"\n"), {"-std=c++14"}),
            "");
}

TEST(Launcher, AHeaderWithATableInSharedMemoryLinksFromTwoUnits) {
  const TempFolder folder;
  folder.write("kernel.cuh", patched_header(R"(static __constant__ float table[64];
static __device__ float look_up(int i) { return table[i % 64]; }
template <class T>
__global__ void Kernel(T* y) { y[threadIdx.x] = look_up(threadIdx.x); }
inline void run(float* y) { Kernel<<<1, 64>>>(y); }
)",
                                            "Kernel<float>", "constant(table,shared)"));
  folder.write("one.cu", "#include \"kernel.cuh\"\nvoid one(float* y) { run(y); }\n");
  folder.write("two.cu", "#include \"kernel.cuh\"\nint main() { run(nullptr); }\n");
  const ProcessResult linked = run_program({nvcc_program(), "-rdc=true", "-Werror", "all-warnings", "one.cu", "two.cu"},
                                           {.folder = folder.path()});
  EXPECT_EQ(linked.status, 0) << linked.errors << linked.output;
}

}  // namespace
}  // namespace autotune::testing

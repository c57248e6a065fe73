// Each way to give a launch, through the real program.
#include <gmock/gmock.h>

#include "runtime/toolkit.h"
#include "tests/runtime/needs_gpu.h"
#include "tests/tuner/tool.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

class LaunchesOnGpu : public NeedsGpu {
 protected:
  ProcessResult tune(const std::string& entry, Words words = {}) const {
    words.insert(words.begin(), {"k.cu", "--entry", entry, "--out", "out", "--only", "pad"});
    return tool.run(words);
  }

  void nvcc(Words words) const {
    words.insert(words.begin(), {runtime::Toolkit::find().nvcc(), "-arch=" + device.arch});
    const ProcessResult build = run_program(words, {tool.folder.path()});
    ASSERT_EQ(build.status, 0) << build.errors;
  }

  void expect_faster(const ProcessResult& result, const std::string& source) const {
    ASSERT_EQ(result.status, 0) << result.output << result.errors;
    EXPECT_EQ(tool.report()["outcome"], "faster") << result.output;
    EXPECT_EQ(tool.report()["launch"]["source"], source);
  }

  static std::string bare_transpose() {
    const std::string program = kTransposeProgram;
    return program.substr(program.find("__global__"), program.find("int main") - program.find("__global__"));
  }

  Tool tool;
};

TEST_F(LaunchesOnGpu, ABareKernelIsTunedFromItsNameAlone) {
  tool.folder.write("k.cu", bare_transpose());
  const ProcessResult result = tune("Transpose");
  expect_faster(result, "inferred");
  EXPECT_THAT(result.output, HasSubstr("ragged launch; perturbed floats; the tuned launch."));
}

TEST_F(LaunchesOnGpu, IndicesFromDataNeedTheUsersWord) {
  tool.folder.write("k.cu", kGatherKernel);
  const ProcessResult draft = tune("Gather");
  EXPECT_EQ(draft.status, 2);
  EXPECT_THAT(draft.errors, AllOf(HasSubstr("index: "), HasSubstr("out/launch.toml")));
  const ProcessResult given =
      tune("Gather", {"--launch", "out/launch.toml", "--arg", "in={count=9}", "--arg", "index={random=[0,8]}"});
  EXPECT_EQ(given.status, 0) << given.errors;
}

TEST_F(LaunchesOnGpu, BrokenHostCodeIsTunedFromASpecAndAWeakCheckIsNamed) {
  tool.folder.write("k.cu", bare_transpose() + "int main() { return misspelt; }\n");
  const ProcessResult result = tune("Transpose", {"--arg", "side=2048", "--arg", "in={fill=nan}", "--use_fast_math"});
  expect_faster(result, "spec");
  EXPECT_THAT(result.output, AllOf(HasSubstr("misspelt"), HasSubstr("the tuned launch proves little"),
                                   HasSubstr("perturbed floats.")));
}

TEST_F(LaunchesOnGpu, ATemplateThatTheFileNeverLaunchesIsTuned) {
  tool.folder.write("k.cu", "template <int kUnused>\n" + bare_transpose());
  expect_faster(tune("Transpose<3>"), "inferred");
  EXPECT_EQ(tool.report()["confirmed_on"], "slice");
}

// Follows pointers from a buffer, from a buffer that those reach, and from a variable. It traps unless all are right.
constexpr const char* kLinkedKernel = R"(
struct Rows { int count; float* data; Rows* next; };
namespace { __device__ const int* order; }
__global__ void Linked(Rows* rows, int blocks) {
  __shared__ float tile[32][32];
  if (rows->count != 1 || rows->next->count != 2 || rows->next->next != rows || order[1] != 5) __trap();
  const int i = blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x;
  tile[threadIdx.y][threadIdx.x] = rows->data[i];
  __syncthreads();
  rows->next->data[i] += tile[threadIdx.x][threadIdx.y];
}
void launch(int blocks) {
  static Rows *first, *second;
  if (first == nullptr) {
    float *in, *pool;
    int* numbers;
    cudaMallocManaged(&first, sizeof(Rows)), cudaMalloc(&second, sizeof(Rows)), cudaMalloc(&numbers, 12);
    cudaMalloc(&in, 32 << 20), cudaMallocAsync(&pool, 33 << 20, 0), cudaMemset(in, 0x3e, 32 << 20);
    cudaMemset(pool, 0, 33 << 20), cudaDeviceSynchronize();
    *first = {1, in, second};
    const Rows next{2, pool + 64, first};
    const int values[] = {3, 4, 5}, *middle = numbers + 1;
    cudaMemcpy(second, &next, sizeof next, cudaMemcpyDefault), cudaMemcpy(numbers, values, 12, cudaMemcpyDefault);
    cudaMemcpyToSymbol(order, &middle, sizeof middle);
  }
  void* arguments[] = {&first, &blocks};
  cudaLaunchKernel((void*)Linked, blocks, dim3(32, 32), arguments);
}
)";

TEST_F(LaunchesOnGpu, AProgramWithAShrinkingGridIsCapturedAndReplayedElsewhere) {
  tool.folder.write("k.cu", kLinkedKernel);
  tool.folder.write("elsewhere/copy.cu", kLinkedKernel);  // whose anonymous namespace has another mangled name
  tool.folder.write("main.cpp", R"(#include <cstdlib>
    void launch(int blocks);
    int main(int, char** argv) { launch(1); for (int n = atoi(argv[1]); n > 0; n -= 32) launch(n); })");
  nvcc({"main.cpp", "elsewhere/copy.cu", "-o", "app"});
  const ProcessResult result = tune("Linked", {"--", "./app", "8192"});
  expect_faster(result, "captured");
  EXPECT_THAT(result.output, AllOf(HasSubstr("of the 257 seen"), Not(HasSubstr("itself fails"))));
  EXPECT_GT(tool.report()["launch"]["grid"][0], 32);
  EXPECT_THAT(tool.report()["checks"].dump(), AllOf(HasSubstr("\"launch-1\""), HasSubstr("launch-257")));

  std::filesystem::rename(tool.folder.path() / "out", tool.folder.path() / "moved");
  std::filesystem::remove(tool.folder.path() / "app");
  expect_faster(tune("Linked", {"--launch", "moved/launch.toml"}), "captured");
}

TEST_F(LaunchesOnGpu, ALaunchThroughTheDriverIsCaptured) {
  tool.folder.write("k.cu", "__constant__ float unit[2] = {1, 2};\nextern \"C\" " +
                                bare_transpose().insert(bare_transpose().rfind(';'), " * unit[side & 1]"));
  tool.folder.write("main.cpp", R"(#include <cuda.h>
    int main() {
      CUcontext context; CUmodule module; CUfunction function; CUstream stream;
      struct { CUdeviceptr out, in; int side = 2048; } arguments;
      cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context), cuStreamCreate(&stream, 0);
      cuModuleLoad(&module, "k.ptx"), cuModuleGetFunction(&function, module, "Transpose");
      cuMemAlloc(&arguments.out, 32 << 20), cuMemsetD8(arguments.out, 0x3e, 32 << 20);
      arguments.in = arguments.out + (16 << 20);
      size_t bytes = 20;
      void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, nullptr};
      return cuLaunchKernel(function, 64, 64, 1, 32, 32, 1, 0, stream, nullptr, extra);
    })");
  nvcc({"-ptx", "k.cu"});
  nvcc({"main.cpp", "-lcuda", "-o", "app"});
  expect_faster(tune("Transpose", {"--", "./app"}), "captured");
}

}  // namespace
}  // namespace autotune::testing

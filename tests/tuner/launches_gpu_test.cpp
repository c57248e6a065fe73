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

// Each kernel traps, or fails to launch, unless it is replayed as the program ran it.
constexpr const char* kOtherWays = R"(#include <cooperative_groups.h>
#include <cstdint>
#include <cstdlib>
#include <string>
namespace cg = cooperative_groups;
__global__ void Pinned(int* out, const int* in) {
  if (in[threadIdx.x] != threadIdx.x) __trap();
  out[threadIdx.x] += in[threadIdx.x];
}
struct Link { int size; int* to; };
__global__ void Hidden(const void* link, std::uintptr_t table) {
  static_cast<const Link*>(link)->to[threadIdx.x] = reinterpret_cast<int* const*>(table)[0][threadIdx.x] + threadIdx.x;
}
__global__ void Together(int* out) {
  cg::this_grid().sync();
  out[blockIdx.x * 32 + threadIdx.x] = threadIdx.x;
}
__global__ void Clustered(int* out) {
#if __CUDA_ARCH__ >= 900
  if (cg::this_cluster().num_blocks() != 2) __trap();
#endif
  out[blockIdx.x * 32 + threadIdx.x] = threadIdx.x;
}
template <class T> T* stored(T value) {
  T* place;
  cudaMalloc(&place, sizeof value);
  cudaMemcpy(place, &value, sizeof value, cudaMemcpyDefault);
  return place;
}
int main() {
  int *a, *b, *pinned, *registered = static_cast<int*>(aligned_alloc(4096, 4096));
  cudaMalloc(&a, 4096), cudaMalloc(&b, 4096), cudaMallocHost(&pinned, 256), cudaHostRegister(registered, 4096, 0);
  for (int i = 0; i < 32; ++i) registered[i] = pinned[i] = i;
  Pinned<<<1, 32>>>(pinned, registered);
  Hidden<<<1, 32>>>(stored(Link{32, a}), reinterpret_cast<std::uintptr_t>(stored(b + 8)));
  void* arguments[] = {&a};
  cudaLaunchCooperativeKernel((void*)Together, 4, 32, arguments);
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{4, 32, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, Clustered, b);
  return cudaDeviceSynchronize();
}
)";

TEST_F(LaunchesOnGpu, PinnedMemoryUndeclaredAddressesAndOtherMannersAreReplayed) {
  tool.folder.write("k.cu", kOtherWays);
  nvcc({"k.cu", "-o", "app"});
  for (const std::string entry : {"Pinned", "Hidden", "Together", "Clustered"}) {
    if (entry == "Clustered" && std::stoi(device.arch.substr(3)) < 90) continue;
    const ProcessResult result =
        tool.run({"k.cu", "--entry", entry, "--out", "out", "--recipe", "original", "--", "./app"});
    ASSERT_EQ(result.status, 0) << entry << result.errors;
    EXPECT_THAT(result.output, AllOf(HasSubstr("captured launch 1"), Not(HasSubstr("changes no memory")))) << entry;
  }
}

TEST_F(LaunchesOnGpu, AKernelThatCallsIntoAnotherUnitIsTunedAndMeasuredInItsProgram) {
  std::string program = kTransposeProgram;
  program.replace(program.find("= in["), 5, "= same(0) + in[");
  tool.folder.write("k.cu", "__device__ float same(float);\n" + program);
  tool.folder.write("other.cu", "__device__ float same(float x) { return x; }\n");
  const std::string command = runtime::Toolkit::find().nvcc().string() + " -arch=native -rdc=true k.cu other.cu -o app";
  const ProcessResult result = tool.run({"--all", "--build", command, "--only", "pad", "--out", "out", "--", "./app"});
  ASSERT_EQ(result.status, 0) << result.errors;
  const auto summary = nlohmann::json::parse(tool.read("out/project.json"));
  EXPECT_EQ(summary["measured"]["results"], "same") << result.output;
  EXPECT_FALSE(exists(tool.folder.path() / "app"));
}

// Only with a row of 33 is the result the same and the tile free of conflicts.
TEST_F(LaunchesOnGpu, AConstantIsSearchedByWhatTheProgramCopiesBack) {
  std::string program = kTransposeProgram;
  program.replace(program.find("tile[32][32]"), 12, "tile[33][kRow]");
  program.replace(program.find("cudaMemcpy(host"), 10, "cudaMemcpyAsync");
  program.replace(program.find("return 1;"), 9, "break;");
  tool.folder.write("k.cu", "constexpr int kRow = 32;\n" + program);
  const ProcessResult result =
      tool.run({"k.cu", "--entry", "Transpose", "--out", "out", "--only", "unroll", "--param", "kRow=31,33,1024"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("copies other results back"));
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("+constexpr int kRow = 33;"));
}

}  // namespace
}  // namespace autotune::testing

#include <gmock/gmock.h>

#include "tests/runtime/needs_gpu.h"
#include "tests/tuner/project_files.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

using ProjectOnGpu = NeedsGpu;

// Each file has a static Step. One kernel runs only in a graph, and the program resets the GPU before it ends.
constexpr const char* kMain = R"(
__constant__ float scale;
static __global__ void Step(float* data) { data[blockIdx.x * 256 + threadIdx.x] *= scale; }
__global__ void Graphed(float* data) { data[threadIdx.x] += 1; }
void other(float* out, const float* in);

int main() {
  float *in, *out, two = 2;
  cudaMalloc(&in, 4 << 22);
  cudaMalloc(&out, 4 << 22);
  cudaMemset(in, 0x3e, 4 << 22);
  cudaMemcpyToSymbol(scale, &two, sizeof two);
  Step<<<1, 256>>>(in);
  for (int i = 0; i < 2; ++i) Step<<<1 << 14, 256>>>(in);
  for (int i = 0; i < 5; ++i) other(out, in);

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  Graphed<<<1, 32, 0, stream>>>(out);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int i = 0; i < 4; ++i) cudaGraphLaunch(runnable, stream);
  return cudaDeviceSynchronize() != cudaSuccess || cudaDeviceReset() != cudaSuccess;
}
)";

constexpr const char* kOther = R"(
static __global__ void Step(float* data) { data[threadIdx.x] = 0; }
void other(float* out, const float* in) {
  Step<<<1, 32>>>(out);
  Transpose<<<dim3(64, 64), dim3(32, 32)>>>(out, in, 2048);
}
)";

TEST_F(ProjectOnGpu, CountsEveryLaunchAndTunesFromTheCaptures) {
  const Tool tool;
  tool.folder.write("main.cu", kMain);
  tool.folder.write("other.cu", transpose_kernel("__global__ void Transpose") + kOther);
  write_build(tool.folder, {"main.cu", "other.cu"});
  const auto builds_and_runs = [&] {
    return run_program({"nvcc", "-arch=" + device.arch, "main.cu", "other.cu", "-o", "app"}, {tool.folder.path()})
                   .status == 0 &&
           run_program({"./app"}, {tool.folder.path()}).status == 0;
  };
  ASSERT_TRUE(builds_and_runs());

  const ProcessResult result = tool.run({"-p", "build", "--all", "--device", "0", "--only", "pad", "--min-share", "0",
                                         "--apply", "--out", "out", "--", "./app"});
  ASSERT_EQ(result.status, 0) << result.output << result.errors;
  const auto summary = nlohmann::json::parse(tool.read("out/project.json"));
  std::map<std::string, int> launches;
  std::map<std::string, std::string> statuses;
  std::map<std::string, std::string> folders;
  for (const nlohmann::json& kernel : summary["kernels"]) {
    const std::string name =
        std::filesystem::path(kernel["file"].get<std::string>()).stem() / kernel["name"].get<std::string>();
    launches[name] = kernel["launches"];
    statuses[name] = kernel["status"];
    if (!kernel["folder"].is_null()) folders[name] = kernel["folder"];
  }
  EXPECT_THAT(launches, UnorderedElementsAre(Pair("main/Step", 3), Pair("main/Graphed", 4), Pair("other/Step", 5),
                                             Pair("other/Transpose", 5)));
  EXPECT_THAT(statuses, AllOf(Contains(Pair("other/Transpose", "faster")), Contains(Pair("main/Step", "unchanged")),
                              Contains(Pair("main/Graphed", "unchanged"))));
  const auto step = nlohmann::json::parse(tool.read("out/" + folders["main/Step"] + "/report.json"));
  EXPECT_EQ(step["launch"]["grid"][0], 1 << 14) << "and not the small first launch";
  EXPECT_TRUE(builds_and_runs());
}

TEST_F(ProjectOnGpu, RanksAProgramThatNeverLetsTheGpuRest) {
  const Tool tool;
  tool.folder.write("main.cu", R"(
__global__ void Wait(int* turns) {
  for (const long long start = clock64(); clock64() - start < 100000000;) ++*turns;
}
int main() {
  int* turns;
  cudaMalloc(&turns, sizeof(int));
  while (true) Wait<<<1, 1>>>(turns);
})");
  write_build(tool.folder, {"main.cu"});
  ASSERT_EQ(run_program({"nvcc", "-arch=" + device.arch, "main.cu", "-o", "app"}, {tool.folder.path()}).status, 0);
  const ProcessResult result =
      tool.run({"-p", "build", "--all", "--slurm", "--watch", "10", "--out", "out", "--", "./app"});
  ASSERT_EQ(result.status, 0) << result.output << result.errors;
  EXPECT_GT(nlohmann::json::parse(tool.read("out/project.captures/profile.json"))["kernels"][0]["launches"], 5);
}

}  // namespace
}  // namespace autotune::testing

// Tunes a program, adopts its variants.cuh and runs it, as a user would.
#include <gmock/gmock.h>

#include "runtime/toolkit.h"
#include "tests/runtime/needs_gpu.h"
#include "tests/tuner/tool.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

// It accumulates in a buffer and in a symbol, so a launch too many or too few shows.
constexpr const char* kKernel = R"(
__constant__ int gain;
static __device__ int launches;

__global__ void Add(int* sum, const int* image, int side) {
  __shared__ int tile[32][32];
  tile[threadIdx.y][threadIdx.x] = image[(blockIdx.y * 32 + threadIdx.y) * side + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  sum[(blockIdx.x * 32 + threadIdx.y) * side + blockIdx.y * 32 + threadIdx.x] += gain * tile[threadIdx.x][threadIdx.y];
  if (blockIdx.x + blockIdx.y + threadIdx.x + threadIdx.y == 0) atomicAdd(&launches, 1);
}
)";

constexpr const char* kProgram = R"(
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <thread>
#include <vector>
#include "add.cu"
#include "out/variants.cuh"

#define EXPECT(truth) if (!(truth)) { std::printf("line %d: %s\n", __LINE__, #truth); std::exit(1); }
using Basis = cuda_autotune::Choice::Basis;

struct Problem {
  explicit Problem(int side) : side(side), host(side * side) {
    for (int i = 0; i < side * side; ++i) host[i] = i % 1021;
    cudaMalloc(&image, bytes());
    cudaMalloc(&sum, bytes());
    cudaMemcpy(image, host.data(), bytes(), cudaMemcpyHostToDevice);
    cudaMemset(sum, 0, bytes());
    cudaDeviceSynchronize();
  }
  size_t bytes() const { return host.size() * sizeof(int); }
  auto on(cudaStream_t stream) const { return Add_variants(dim3(side / 32, side / 32), dim3(32, 32), 0, stream); }
  void launch(int times, cudaStream_t stream = 0) const {
    for (int i = 0; i < times; ++i) EXPECT(on(stream)(sum, image, side));
  }
  cuda_autotune::Choice choice() const { return on(0).choice(sum, image, side); }
  bool has_run(int times) const {
    std::vector<int> sums(host.size());
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    cudaMemcpy(sums.data(), sum, bytes(), cudaMemcpyDeviceToHost);
    for (int i = 0; i < side * side; ++i)
      if (sums[i] != times * 3 * host[i % side * side + i / side]) return false;
    return true;
  }
  int side, *image, *sum;
  std::vector<int> host;
};

void set_gain() {
  const int three = 3;
#ifdef CUDA_AUTOTUNE_NVRTC
  EXPECT(Add_variants.set_symbol("gain", &three, sizeof three));
#else
  EXPECT(cudaMemcpyToSymbol(gain, &three, sizeof three) == cudaSuccess);
#endif
}

int counted() {
  int count = -1;
  EXPECT(Add_variants.get_symbol("launches", &count, sizeof count));
  return count;
}

int main() {
  set_gain();
  cudaStream_t captured, other;
  cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);

  // A capture, with times outstanding on its stream and timing going on beside it.
  const Problem first(2048), second(2048), tuned(1024);
  first.launch(8, captured);
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  size_t nodes = 0;
  EXPECT(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal) == cudaSuccess);
  first.launch(2, captured);
  second.launch(8, other);
  EXPECT(cudaStreamEndCapture(captured, &graph) == cudaSuccess);
  EXPECT(cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess && nodes == 2);
  EXPECT(cudaGraphInstantiate(&runnable, graph) == cudaSuccess && cudaGraphLaunch(runnable, captured) == cudaSuccess);

  std::thread thread([&] { second.launch(20, other); });
  first.launch(20, captured);
  thread.join();
  EXPECT(first.has_run(30) && second.has_run(28) && counted() == 58);
  EXPECT(first.choice().basis == Basis::kMeasured || first.choice().basis == Basis::kCached);
  EXPECT(first.choice().variant != "original");

  const cuda_autotune::Status status =
      tuned.on(0).tune({{tuned.sum, tuned.bytes()}, {tuned.image, tuned.bytes()}}, {}, tuned.sum, tuned.image, 1024);
  std::printf("%s", status.error.c_str());
  EXPECT(status && tuned.has_run(0) && counted() == 58);
  EXPECT(tuned.choice().reason.find("differ") == std::string::npos && tuned.choice().basis != Basis::kPending);
  tuned.launch(1);
  EXPECT(tuned.has_run(1) && cudaGetLastError() == cudaSuccess);

  EXPECT(!Add_variants(1, 2048)(nullptr, nullptr, 0));
#ifndef CUDA_AUTOTUNE_NVRTC
  EXPECT(cudaGetLastError() != cudaSuccess);
#endif
  int timed = first.choice().timed_launches + tuned.choice().timed_launches;

  // A new context, whose first launch is captured and whose last times are read at exit.
  EXPECT(cudaDeviceReset() == cudaSuccess);
  const Problem last(512);
  cudaStreamCreate(&captured);
  EXPECT(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal) == cudaSuccess);
  last.launch(1, captured);
  EXPECT(cudaStreamEndCapture(captured, &graph) == cudaSuccess);
  set_gain();
  timed += last.choice().basis != Basis::kCached;
  last.launch(50);
  EXPECT(last.has_run(50));

  std::ifstream maps("/proc/self/maps");
  const bool has_nvrtc = std::string(std::istreambuf_iterator<char>(maps), {}).find("libnvrtc") != std::string::npos;
  std::printf("%s, %s\n", timed > 0 ? "timed" : "cached", has_nvrtc ? "with NVRTC" : "without NVRTC");
}
)";

class EmbeddedOnGpu : public NeedsGpu {
 protected:
  void expect_runs(const std::string& flag, const std::string& nvrtc) const {
    const ProcessResult built =
        run_program({runtime::Toolkit::find().nvcc(), "-arch=" + device.arch, flag, "program.cu",
                     "-I" + (Tool::prefix() / "lib/cuda-autotune/include").string(),
                     Tool::prefix() / "lib/libcuda-autotune-runtime.a"},
                    {tool.folder.path()});
    ASSERT_EQ(built.status, 0) << built.errors;
    const TempFolder cache;
    for (const std::string how : {"timed, ", "cached, "}) {
      const ProcessResult run = run_program({"./a.out"}, {tool.folder.path(), {{"XDG_CACHE_HOME", cache.path()}}});
      EXPECT_EQ(run.status, 0) << flag;
      EXPECT_EQ(run.output + run.errors, how + nvrtc + "\n") << flag;
    }
  }

  Tool tool;
};

TEST_F(EmbeddedOnGpu, BothPathsSurviveGraphsThreadsTuningAndAReset) {
  tool.folder.write("add.cu", kKernel);
  tool.folder.write("program.cu", kProgram);
  const ProcessResult tuned = tool.run({"add.cu", "--entry", "Add", "--out", "out", "--grid", "64,64", "--block",
                                        "32,32", "--arg", "side=2048", "--budget", "3"});
  ASSERT_EQ(tuned.status, 0) << tuned.errors;
  ASSERT_THAT(tuned.output, HasSubstr("bit-identical finalist"));

  expect_runs("-O1", "without NVRTC");
  expect_runs("--default-stream=per-thread", "without NVRTC");
  expect_runs("-DCUDA_AUTOTUNE_NVRTC", "with NVRTC");
}

}  // namespace
}  // namespace autotune::testing

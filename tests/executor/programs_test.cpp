// What correct programs can rely on. Each checks its own results with assert().
#include <gmock/gmock.h>

#include "tests/support/execute.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::MatchesRegex;

void expect_success_in_both_orders(std::string_view source) {
  const CpuProgram program(source);
  for (const ThreadOrder order : {ThreadOrder::kForward, ThreadOrder::kReverse}) {
    const Execution execution = program.run({.order = order});
    EXPECT_TRUE(execution.succeeded) << execution.log;
    EXPECT_FALSE(execution.kernels.empty());
  }
}

TEST(Executor, RunsBlocksAndThreadsInTheChosenOrder) {
  const CpuProgram program(R"(
    __global__ void Print() { printf("%u%u%u%u ", blockIdx.z, blockIdx.x, threadIdx.y, threadIdx.x); }
    int main() {
      Print<<<dim3(1, 1, 2), dim3(1, 2)>>>();
      Print<<<2, 2>>>();
    })");
  EXPECT_EQ(program.run().output, "0000 0010 1000 1010 0000 0001 0100 0101 ");
  EXPECT_EQ(program.run({.order = ThreadOrder::kReverse}).output, "1010 1000 0010 0000 0101 0100 0001 0000 ");
}

TEST(Executor, BarriersWaitForEveryThreadThatHasNotExited) {
  expect_success_in_both_orders(R"(
    __global__ void Sum(int active) {
      __shared__ int part[1024];
      const int t = threadIdx.x;
      if (t >= active) return;
      part[t] = t + blockIdx.x;
      for (int step = active / 2; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) part[t] += part[t + step];
      }
      assert(__syncthreads_count(t % 4 == 0) == active / 4);
      assert(__syncthreads_or(t == 3) && !__syncthreads_and(t != 3) && __syncthreads_and(1));
      assert(part[0] == active * (active - 1) / 2 + active * blockIdx.x);
    }
    int main() { Sum<<<3, 1024>>>(512); })");
}

TEST(Executor, ShufflesAndVotesStayWithinAWarp) {
  expect_success_in_both_orders(R"(
    __global__ void Exchange() {
      const int t = threadIdx.y * blockDim.x + threadIdx.x, lane = t % 32;
      assert(__shfl_sync(~0u, t, 5) == t - lane + 5);
      assert(__shfl_sync(~0u, t, 9, 8) == t / 8 * 8 + 1);
      assert(__shfl_xor_sync(~0u, t + 0.5, 1) == (t ^ 1) + 0.5);
      assert(__shfl_xor_sync(~0u, t, 16, 16) == (lane < 16 ? t : t - 16));
      assert(__shfl_up_sync(~0u, t, 3) == (lane < 3 ? t : t - 3));
      assert(__shfl_down_sync(~0u, t, 3, 16) == (lane % 16 < 13 ? t + 3 : t));
      assert(__any_sync(~0u, t == 40) == (t >= 32) && __all_sync(~0u, t != 40) == (t < 32));
      if (lane < 8) assert(__ballot_sync(0xff, lane % 2) == 0xaa);
      if (lane >= 4) return;
      assert(__ballot_sync(~0u, 1) == 0xf);
    }
    int main() { Exchange<<<2, dim3(16, 4)>>>(); })");
}

TEST(Executor, DynamicSharedArraysAreOneMemory) {
  expect_success_in_both_orders(R"(
    extern __shared__ __align__(16) unsigned char bytes[];
    template <class T>
    __global__ void Reverse() {
      extern __shared__ T values[];
      values[threadIdx.x] = threadIdx.x;
      __syncthreads();
      assert(reinterpret_cast<T*>(bytes)[blockDim.x - 1 - threadIdx.x] == blockDim.x - 1 - threadIdx.x);
    }
    int main() { Reverse<float><<<2, 37, 37 * sizeof(float)>>>(); })");
}

TEST(Executor, SharedMemoryKeepsNothingFromTheBlockBefore) {
  expect_success_in_both_orders(R"(
    template <int kSize>
    __global__ void Look() {
      static __shared__ int first[kSize], second;
      extern __shared__ int dynamic[];
      assert(first[kSize - 1] == -1 && second == -1 && dynamic[0] == -1);
      first[kSize - 1] = second = dynamic[0] = 7;
    }
    int main() { Look<3><<<2, 1, 4>>>(); })");
}

TEST(Executor, HasAtomicsSymbolsHalvesAndVectors) {
  expect_success_in_both_orders(R"(
    #include <cuda_fp16.h>
    static_assert(alignof(float4) == 16 && alignof(float2) == 8 && alignof(float3) == 4 && alignof(uchar4) == 4);
    static_assert(alignof(double2) == 16 && sizeof(__half) == 2 && alignof(__half2) == 4);
    __constant__ float weights[2];
    __device__ float total;
    __device__ int largest;
    __device__ __forceinline__ float weight(int i) { return __ldg(&weights[min(i, 1u)]); }
    extern "C" __global__ void __launch_bounds__(64) Gather() {
      atomicAdd(&total, weight(threadIdx.x));
      atomicMax(&largest, threadIdx.x);
      assert(float(__half(2048) + __half(1.0f)) == 2048 && __expf(0) == rsqrtf(1));
    }
    int main() {
      const float host[] = {0.5f, 2};
      cudaMemcpyToSymbol(weights, host, sizeof host);
      Gather<<<2, 10>>>();
      float sum;
      cudaMemcpyFromSymbol(&sum, total, sizeof sum);
      assert(sum == 37 && largest == 9);
    })");
}

TEST(Executor, ResolvesLaunchesAsCallsAndRecordsTheirNames) {
  const CpuProgram program(R"(
    #include "detail/launch.h"
    __global__ void Show(int) { printf("int "); }
    __global__ void Show(float) { printf("float "); }
    template <class T> struct Box {};
    namespace deep {
    template <class T, int kCount = 1>
    __global__ void Size(T value) { printf("%d ", kCount * int(sizeof value)); }
    }
    int main() {
      int evaluations = 0;
      cudaStream_t stream;
      cudaStreamCreate(&stream);
      if (evaluations < 1) Show<<<1, 4 >> 1, 0, stream>>>(evaluations++);
      else Show<<<1, 1>>>(0);
      LAUNCH(Show, 1.0f);
      ::deep::Size<<<1, 1>>>(1.0);
      deep::Size<Box<Box<int>>, 3>
          <<<dim3(1, 1), 1>>> (Box<Box<int>>{});
      return evaluations - 1;
    })",
                           {{"detail/launch.h", "#define LAUNCH(kernel, x) kernel<<<1, 1>>>(x)\n"}});
  const Execution execution = program.run();
  EXPECT_TRUE(execution.succeeded) << execution.log;
  EXPECT_EQ(execution.output, "int int float 8 3 ");
  EXPECT_THAT(execution.kernels, ElementsAre("Show", "Show", "Size", "Size"));
}

TEST(Executor, ReportsAttributesAsSetOrOverridden) {
  const CpuProgram program(R"(
    __global__ void Kernel() {}
    int main() {
      cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000);
      cudaFuncSetAttribute(Kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 50);
      cudaFuncAttributes a;
      cudaFuncGetAttributes(&a, Kernel);
      Kernel<<<1, 64, 100000>>>();
      printf("%d %d %d", a.maxThreadsPerBlock, a.maxDynamicSharedSizeBytes, a.preferredShmemCarveout);
    })");
  EXPECT_EQ(program.run().output, "1024 100000 50");
  EXPECT_EQ(program.run({.max_threads_per_block = 32, .max_dynamic_shared_bytes = 0}).output, "32 0 50");
}

TEST(Executor, CountsVectorAccessesToGlobalMemoryOnly) {
  const Execution execution = execute(R"(
    #include "test_program.h"
    __global__ void Copy(float* out, const float* in) {
      __shared__ float4 staged;
      staged = reinterpret_cast<const float4*>(in)[threadIdx.x];
      const float2 pair = __ldg(reinterpret_cast<const float2*>(in));
      reinterpret_cast<float2*>(out)[threadIdx.x] = make_float2(staged.x, pair.y + in[1]);
    }
    int main() { Copy<<<1, 3>>>(buffer<float>(6), buffer<float>(12)); })");
  EXPECT_TRUE(execution.succeeded) << execution.log;
  EXPECT_EQ(execution.vector_loads, 6);
  EXPECT_EQ(execution.vector_stores, 3);
}

TEST(TestProgram, HashesRepeatAndCoverEveryByte) {
  const CpuProgram program(R"(
    #include <cuda_fp16.h>
    #include "test_program.h"
    __global__ void Flip(char* byte) { *byte ^= 1; }
    int main(int argc, char** argv) {
      assert(uintptr_t(buffer<__half>(5, 3)) % 256 == 6);
      char* bytes = buffer_in<char>(100, -3, -1, 1);
      for (int i = 0; i < 100; ++i) assert(bytes[i] == -3 || bytes[i] == -2);
      if (argc > 1) Flip<<<1, 1>>>(bytes + atoi(argv[1]));
    })");
  const Execution untouched = program.run();
  EXPECT_THAT(untouched.output, MatchesRegex("buffer 0: 16 bytes.*buffer 1: 101 bytes.*")) << untouched.log;
  EXPECT_EQ(program.run().output, untouched.output);
  for (const char* index : {"-1", "99"}) {
    const Execution flipped = program.run({.arguments = {index}});
    EXPECT_TRUE(flipped.succeeded) << flipped.log;
    EXPECT_NE(flipped.output, untouched.output);
  }
}

TEST(TestProgram, CompilesWithTheRealToolkit) {
  const TempFolder folder;
  folder.write("program.cu", R"(
    #include <cuda_fp16.h>
    #include "test_program.h"
    __global__ void Kernel(float*, __half*, unsigned char*) {}
    int main() { Kernel<<<1, 1>>>(buffer<float>(4, 1), buffer<__half>(4), buffer_in<unsigned char>(4, 0, 256)); })");
  const ProcessResult nvcc =
      run_program({nvcc_program(), "-c", "program.cu", "-I", test_program_folder()}, {.folder = folder.path()});
  EXPECT_EQ(nvcc.status, 0) << nvcc.errors;
}

}  // namespace
}  // namespace autotune::testing

// Each fault that a wrong rewrite could introduce is caught.
#include <gmock/gmock.h>

#include "tests/support/execute.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

// The programs here are correct without an argument, and commit the fault that the argument numbers.
void expect_faults(std::string_view source, const std::vector<std::string>& reports) {
  const CpuProgram program(std::string(source) +
                           "\nint main(int n, char** words) { run(n > 1 ? atoi(words[1]) : 0); }");
  const Execution correct = program.run();
  EXPECT_TRUE(correct.succeeded) << correct.log;
  for (std::size_t fault = 1; fault <= reports.size(); ++fault) {
    const Execution execution = program.run({.arguments = {std::to_string(fault)}});
    EXPECT_FALSE(execution.succeeded) << "fault " << fault;
    EXPECT_THAT(execution.log, HasSubstr(reports[fault - 1])) << "fault " << fault;
  }
}

TEST(ExecutorFaults, MisalignedVectors) {
  expect_faults(R"(
    #include "test_program.h"
    struct __align__(16) Pack { short values[8]; };
    __device__ float first(float4 v) { return v.x; }
    __global__ void Access(float* data, int fault) {
      __shared__ __align__(16) float tile[8];
      float4 v = *reinterpret_cast<const float4*>(data + (fault == 1 ? 2 : 0));
      v = reinterpret_cast<float4*>(data + (fault == 2))[0];
      *reinterpret_cast<float4*>(data + (fault == 3)) = v;
      *reinterpret_cast<float2*>(tile + (fault == 4)) = make_float2(1, 2);
      first(*reinterpret_cast<float4*>(data + (fault == 5)));
      __ldg(reinterpret_cast<float4*>(data + (fault == 6)));
      const Pack pack = reinterpret_cast<const Pack*>(data + (fault == 7))[0];
      v = *(const float4*)&tile[fault == 8];
      reinterpret_cast<float4&>(tile[fault == 9]) = v;
    }
    void run(int fault) { Access<<<1, 1>>>(buffer<float>(8), fault); })",
                std::vector<std::string>(9, "misaligned address"));
}

TEST(ExecutorFaults, OverrunsInEveryKindOfMemory) {
  expect_faults(
      R"(
    #include "test_program.h"
    template <class T>
    __global__ void Access(T* data, int fault) {
      __shared__ T tile[3][5];
      extern __shared__ T dynamic[];
      T local[3] = {};
      __syncthreads();
      data[6 + (fault == 1)] = 0;
      (&tile[0][0])[14 + (fault == 2)] = 0;
      tile[0][4 + (fault == 3)] = 0;
      dynamic[2 + (fault == 4)] = 0;
      (local + 1)[1 + (fault == 5)] = 0;
    }
    void run(int fault) { Access<<<1, 2, 12>>>(buffer<float>(7, 1), fault); })",
      {"heap-buffer-overflow", "global-buffer-overflow", "out of bounds", "AddressSanitizer", "stack-buffer-overflow"});
}

TEST(ExecutorFaults, DivergentSynchronisation) {
  expect_faults(R"(
    __global__ void Wait(int fault) {
      if (fault == 1 && threadIdx.x == 0) __syncthreads();
      if (fault == 2 && threadIdx.x == 0) __syncwarp();
      if (fault == 3) __syncwarp(1);
      __syncthreads();
    }
    void run(int fault) { Wait<<<1, 2>>>(fault); })",
                {"different barriers", "deadlock", "mask leaves out"});
}

TEST(ExecutorFaults, InvalidLaunches) {
  expect_faults(R"(
    template <class T>
    __global__ void Kernel(T) {}
    __device__ void Helper() {}
    void run(int fault) {
      cudaFuncSetAttribute(Kernel<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000);
      Kernel<<<1, 1, 50000>>>(0);
      if (fault == 1) Kernel<<<0, 1>>>(0);
      if (fault == 2) Kernel<<<dim3(1, 65536), 1>>>(0);
      if (fault == 3) Kernel<<<1, dim3(32, 33)>>>(0);
      if (fault == 4) Kernel<<<1, 1, 50000>>>(0.0f);
      if (fault == 5) Helper<<<1, 1>>>();
    })",
                {"the grid", "the grid", "the block", "dynamic shared memory", "not a __global__"});
}

TEST(ExecutorFaults, AMissingBarrierChangesTheOutputInOneOrder) {
  const CpuProgram program(R"(
    #include "test_program.h"
    __global__ void Broadcast(float* out, bool wait) {
      __shared__ float value;
      if (threadIdx.x == 0) value = 3;
      if (wait) __syncthreads();
      out[threadIdx.x] = value;
    }
    int main(int argc, char**) { Broadcast<<<1, 64>>>(buffer<float>(64), argc == 1); })");
  const std::string expected = program.run().output;
  EXPECT_EQ(program.run({.order = ThreadOrder::kReverse}).output, expected);
  const Execution racy = program.run({.order = ThreadOrder::kReverse, .arguments = {"no barrier"}});
  EXPECT_TRUE(racy.succeeded) << racy.log;
  EXPECT_NE(racy.output, expected);
}

TEST(ExecutorFaults, CompileErrorsKeepTheirLine) {
  const Execution execution = execute("__global__ void K() {}\nint main() { K\n<<<1,\n1>>>();\nmissing(); }");
  EXPECT_FALSE(execution.succeeded);
  EXPECT_THAT(execution.log, HasSubstr("program.cpp:5:"));
}

}  // namespace
}  // namespace autotune::testing

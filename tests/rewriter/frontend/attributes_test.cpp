#include <map>

#include "rewriter/inventory.h"
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kRest = R"((float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] *= 2;
}
void run(float* y, int n) { Kernel<<<(n + 511) / 512, 1>>>(y, n); })";

// Why each kernel of the source cannot be run.
std::map<std::string, std::string> obstacles_in(const std::string& source) {
  const TempFolder folder;
  std::map<std::string, std::string> obstacles;
  for (const auto& kernel : rewriter::take_inventory(source_options(folder.write("k.cu", source))).kernels)
    obstacles[kernel.info.name] = kernel.info.replay_obstacle;
  return obstacles;
}

TEST(Attributes, OneThatSetsTheBlockRulesOutAnotherLaunch) {
  const Subject subject(std::string("__block_size__((256, 1, 1), (2, 1, 1)) __global__ void Kernel") + kRest);
  for (const char* recipe : {"merge(x,4)", "merge(block.x,2)", "specialize(block,1,1,1) launch-bounds(4)"})
    EXPECT_NE(subject.refusal(recipe), "not refused") << recipe;
  EXPECT_THAT(subject.refusal("merge(x,4)"), HasSubstr("attribute 'block_size'"));
  EXPECT_THAT(subject.kernel().info().replay_obstacle, HasSubstr("attribute 'block_size'"));
}

TEST(Attributes, AnUnknownOneIsFoundHoweverItIsWritten) {
  const auto obstacles = obstacles_in(R"(#pragma GCC diagnostic ignored "-Wattributes"
#define PASTED(what) __block_##what##__((64, 1, 1))
#if defined(__NVCC__)
#define FOR_NVCC __block_size__((64, 1, 1))
#else
#define FOR_NVCC
#endif
template <class T> struct Small { constexpr operator bool() const { return true; } };
template <bool> using Void = void;
__global__ void PASTED(size) Pasted() {}
FOR_NVCC __global__ void ByRival() {}
#if __CUDACC_VER_MAJOR__ >= 13
__block_size__((64, 1, 1))
#endif
__global__ void Skipped() {}
__global__ __attribute__((used, __next_one__(1))) void Declared();
__global__ void Declared() {}
#ifdef __NVCC__
__block_size__((64, 1, 1)) __global__ void DeclaredForNvcc();
#endif
__global__ void DeclaredForNvcc() {}
[[nv::next_one]] __global__ void Standard() {}
template <class T> PASTED(size) __global__ Void<Small<T>{}> Template(T) {}
template __global__ void Template(int);
#define MAKE(name) PASTED(size) __global__ void name() { __shared__ int unused; }
MAKE(Made))");
  EXPECT_EQ(obstacles.size(), 8);
  for (const auto& [name, obstacle] : obstacles) EXPECT_THAT(obstacle, HasSubstr("its attribute")) << name;
}

TEST(Attributes, HarmlessOnesAndOtherKernelsCostNothing) {
  auto obstacles = obstacles_in(R"(#ifdef _WIN32
#define API __declspec(dllexport)
#else
#define API __attribute__((visibility("default")))
#endif
#define FIXED __block_size__((64, 1, 1))
API __global__ void __launch_bounds__(256, 2) Bounded([[maybe_unused]] const __grid_constant__ int n) {}
FIXED __global__ void Twin(int*) {}
struct __attribute__((packed)) Packed { int a; };
[[deprecated]] static __global__ __maxnreg__(40) void Twin(float* __restrict__) { if (true) [[likely]] return; }
#define MAKE(name) __global__ void name() { __shared__ int unused; }
MAKE(Made))");
  EXPECT_THAT(obstacles["Twin(int *)"], HasSubstr("block_size"));
  obstacles.erase("Twin(int *)");
  EXPECT_EQ(obstacles.size(), 3);
  for (const auto& [name, obstacle] : obstacles) EXPECT_THAT(obstacle, IsEmpty()) << name;
}

TEST(Attributes, AKernelInClustersRunsButIsNotCopied) {
  const Subject subject(std::string("#define PAIRS __cluster_dims__(2)\nPAIRS __global__ void Kernel(float*, int);\n"
                                    "__global__ void Kernel") +
                        kRest);
  EXPECT_THAT(subject.refusal("merge(x,4)"), HasSubstr("it runs in clusters"));
  EXPECT_THAT(subject.kernel().info().replay_obstacle, IsEmpty());
}

}  // namespace
}  // namespace autotune::testing

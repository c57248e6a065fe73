// Diffs as an earlier release wrote them. The samples must not be written anew.
#include "tests/rewriter/subject.h"

namespace autotune::testing {
namespace {

constexpr const char* kOriginal = R"cu(constexpr int kGain = 2;
#include <cstdio>
// Scales a row.
__global__ void Kernel(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] *= kGain;
}

void run(float* y) { Kernel<<<4, 32>>>(y, 100); }
)cu";

// Its #include has a blank line of its own, and its helpers have the kernel's name.
constexpr const char* kTuned = R"cu(constexpr int kGain = 2;
#include <cstdio>
#include <type_traits>  // added by cuda-autotune

// Kernel_launch runs a tuned copy of this. After an edit: cuda-autotune k.cu --refresh
// Scales a row.
__global__ void Kernel(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] *= kGain;
}

namespace autotuned {  // added by cuda-autotune, 5692a92e42
// Whether a condition holds for each of the threads that one thread stands for.
template <int Copies, class Condition>
__device__ __forceinline__ bool Kernel_all_copies(Condition holds) {
  bool all = true;
#pragma unroll
  for (int copy = 0; copy < Copies; ++copy) all = all && holds(copy);
  return all;
}

// Whether a launch would go into a graph, where the program may look for the kernel that it named.
template <class Stream>
static inline bool Kernel_is_recorded(Stream in_stream) {
#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (!in_stream) return false;
#endif
  cudaStreamCaptureStatus capture;
  return cudaStreamIsCapturing(in_stream, &capture) != cudaSuccess || capture != cudaStreamCaptureStatusNone;
}
}  // namespace autotuned

// cuda-autotune record 1: kernel Kernel; recipe merge(x,2) at-least(all-threads,73728); unmeasured;
// arch sm_90; launcher Kernel_launch; code fd1c510e17; source 27ccdb220e.
template <int>
__global__ void Kernel_tuned(dim3 original_grid, float* y, int n) {
  constexpr int threads_x = 2;
  // This thread does the original's work for 2 neighbours along x.
  const unsigned first_x = (blockIdx.x * blockDim.x + threadIdx.x) * threads_x;
  if (first_x >= original_grid.x * blockDim.x) return;
  int i[threads_x];
  #pragma unroll
  for (int c = 0; c < threads_x; ++c) i[c] = first_x + c;
  if (autotuned::Kernel_all_copies<threads_x>([&](int c) { return i[c] < n; })) {
    #pragma unroll
    for (int c = 0; c < threads_x; ++c) y[i[c]] *= kGain;
  } else {
    #pragma unroll
    for (int c = 0; c < threads_x; ++c)
      if (i[c] < n) y[i[c]] *= kGain;
  }
}

template <class... Unused>
static inline bool Kernel_try_tuned(std::false_type, const Unused&...) { return false; }

template <int kAny = 0>
static inline bool Kernel_try_tuned(std::true_type, dim3 grid, dim3 block, size_t shared_bytes,
    cudaStream_t stream, float* y, int n) {
  if (size_t(grid.x) * grid.y * grid.z * block.x * block.y * block.z >= 73728 &&
      block.x % 2 == 0 && size_t(grid.x) * block.x <= 0x7fffffff && !autotuned::Kernel_is_recorded(stream)) {
    static thread_local cudaFuncAttributes limits;  // asked for once, and after a change of GPU
    static thread_local int gpus = 0, known_gpu = -1;
    int gpu = 0;
    if (gpus != 1 && cudaGetDeviceCount(&gpus) == cudaSuccess) cudaGetDevice(&gpu);
    if (gpu != known_gpu && !::getenv("CUDA_AUTOTUNE_OFF") &&
        cudaFuncGetAttributes(&limits, Kernel_tuned<kAny>) == cudaSuccess) known_gpu = gpu;
    if (gpu == known_gpu &&
        size_t(block.x) * block.y * block.z <= size_t(limits.maxThreadsPerBlock) &&
        shared_bytes <= size_t(limits.maxDynamicSharedSizeBytes)) {
      const dim3 tuned_grid((grid.x + 1) / 2, grid.y, grid.z);
      Kernel_tuned<kAny><<<tuned_grid, block, shared_bytes, stream>>>(grid, y, n);
      return true;
    }
  }
  return false;
}

// Takes a launch of Kernel. Runs the tuned kernel wherever it gives the same result.
[[maybe_unused]] static inline void Kernel_launch(dim3 grid, dim3 block, size_t shared_bytes,
    cudaStream_t stream, float* y, int n) {
  constexpr bool is_as_tuned = kGain == 2;
  if (Kernel_try_tuned(std::integral_constant<bool, is_as_tuned>(), grid, block,
      shared_bytes, stream, y, n)) return;
  Kernel<<<grid, block, shared_bytes, stream>>>(y, n);
}  // cuda-autotune: end of Kernel_launch

void run(float* y) { Kernel_launch(4, 32, 0, 0, y, 100); }
)cu";

TEST(EarlierDiffs, AreCheckedRefreshedAndReverted) {
  const rewriter::Texts texts{{"/k.cu", kTuned}};
  const std::vector<rewriter::Tuning> tunings = rewriter::find_tunings(texts);
  ASSERT_EQ(tunings.size(), 1);
  EXPECT_EQ(rewriter::without_tunings(texts, tunings).at("/k.cu"), kOriginal);
  const Subject original(kOriginal);
  EXPECT_TRUE(original.kernel().is_source_of(tunings[0]));
  EXPECT_THAT(original.patched(to_string(original.kernel().recipe_of(tunings[0]))),
              ::testing::HasSubstr("Kernel_tuned"));
}

}  // namespace
}  // namespace autotune::testing

// Runs the real program as a user would, in a folder of its own.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace autotune::testing {

class Tool {
 public:
  // The build folder, or the unpacked package.
  static std::filesystem::path prefix() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  }

  ProcessResult run(std::vector<std::string> words, std::map<std::string, std::string> environment = {}) const {
    words.insert(words.begin(), program);
    environment.insert(settings.begin(), settings.end());
    ProcessResult result = run_program(words, {folder.path(), environment});
    // After SIGKILL the janitor is still at work.
    EXPECT_TRUE(result.status == 128 + SIGKILL || !has_scratch_files()) << "scratch files were left behind";
    return result;
  }

  bool has_scratch_files() const {
    std::error_code missing;
    return std::ranges::any_of(std::filesystem::directory_iterator(cache.path() / "cuda-autotune", missing),
                               [](const std::filesystem::path& path) { return path.filename() != "results"; });
  }

  std::string read(const std::string& name) const { return read_file(folder.path() / name); }
  nlohmann::json report() const { return nlohmann::json::parse(read("out/report.json")); }

  TempFolder folder;
  TempFolder cache;
  std::filesystem::path program = prefix() / "bin/cuda-autotune";
  std::map<std::string, std::string> settings{{"XDG_CACHE_HOME", cache.path()}};  // every run's environment
};

// How the tool's files begin, which is how it knows those that no ledger lists.
inline constexpr const char* kEarlierDiff = "--- a/k.cu\n";
inline constexpr const char* kEarlierReport =
    "{\n  \"format\": 1,\n  \"entry\": \"K\",\n  \"outcome\": \"faster\"\n}\n";

// Reading a column of the tile takes 32 turns at one bank. The program checks its own result.
inline constexpr const char* kTransposeProgram = R"(#include <vector>

__global__ void Transpose(float* out, const float* in, int side) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y) * side + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * 32 + threadIdx.y) * side + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  const int side = 2048, bytes = side * side * sizeof(float);
  std::vector<float> host(side * side);
  for (int i = 0; i < side * side; ++i) host[i] = i;
  float *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice);
  Transpose<<<dim3(side / 32, side / 32), dim3(32, 32)>>>(out, in, side);
  cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost);
  for (int i = 0; i < side * side; ++i) {
    if (host[i] != i % side * side + i / side) return 1;
  }
}
)";

// No launch can be inferred for it.
inline constexpr const char* kGatherKernel = R"(
__global__ void Gather(float* out, const float* in, const int* index, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[index[i]];
}
)";

// With the array in registers the kernel needs over 64 of them, so an in-place edit would break large blocks.
inline constexpr const char* kManySumsProgram = R"(
__global__ void Sums(float* out, const float* in, int count, int orders) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum[80];
  for (int c = 0; c < orders; ++c) sum[c] = 0.0f;
  for (int s = 0; s < count; ++s) {
    const float value = in[s * 65536 + i];
    for (int c = 0; c < orders; ++c) sum[c] += value * (c + 1);
  }
  for (int c = 0; c < orders; ++c) out[c * 65536 + i] = sum[c];
}

int main() {
  float *in, *out;
  cudaMalloc(&in, 64 * 65536 * sizeof(float));
  cudaMalloc(&out, 80 * 65536 * sizeof(float));
  cudaMemset(in, 0x3e, 64 * 65536 * sizeof(float));
  Sums<<<512, 128>>>(out, in, 64, 78);
  return cudaDeviceSynchronize();
}
)";

}  // namespace autotune::testing

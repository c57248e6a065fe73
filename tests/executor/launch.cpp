#include "tests/executor/cuda/launch.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "tests/executor/block.h"
#include "tests/executor/environment.h"
#include "tests/executor/fail.h"
#include "tests/executor/global_memory.h"
#include "tests/executor/shared_memory.h"

extern "C" const char executor_kernels_begin[], executor_kernels_end[];

namespace autotune::testing {
namespace {

constexpr int kMostThreads = 1024;
constexpr cudaFuncAttributes kDefaultAttributes{
    .maxThreadsPerBlock = kMostThreads, .maxDynamicSharedSizeBytes = 48 * 1024, .preferredShmemCarveout = -1};

// Set from a launch's start until its first thread enters the kernel.
const Launch* starting = nullptr;

bool is_kernel(const void* function) { return function >= executor_kernels_begin && function < executor_kernels_end; }

cudaFuncAttributes& attributes_of(const void* kernel) {
  static std::map<const void*, cudaFuncAttributes> attributes;
  if (!is_kernel(kernel)) fail("only a __global__ function has attributes");
  return attributes.try_emplace(kernel, kDefaultAttributes).first->second;
}

[[noreturn]] void reject(const Launch& launch, const std::string& problem) {
  fail("invalid launch of " + std::string(launch.kernel) + ": " + problem);
}

size_t volume(dim3 size) { return size_t{size.x} * size.y * size.z; }

bool fits(dim3 size, dim3 most) { return size.x <= most.x && size.y <= most.y && size.z <= most.z && volume(size) > 0; }

void check_shape(const Launch& launch) {
  if (!fits(launch.grid, {0x7fffffff, 0xffff, 0xffff})) reject(launch, "the grid is empty or too large");
  if (!fits(launch.block, {kMostThreads, kMostThreads, 64}) || volume(launch.block) > kMostThreads) {
    reject(launch, "the block is empty or too large");
  }
  if (launch.shared_bytes > kMostDynamicSharedBytes) reject(launch, "more shared memory than the device has");
}

bool runs_in_reverse() {
  const char* setting = std::getenv(kThreadOrderVariable);
  const std::string order = setting != nullptr ? setting : "forward";
  if (order != "forward" && order != "reverse") fail("the thread order is forward or reverse, not " + order);
  return order == "reverse";
}

std::string unqualified_name(std::string_view written) {
  written = written.substr(0, written.find('<'));
  written = written.substr(0, written.find_last_not_of(" )") + 1);
  return std::string(written.substr(written.find_last_of(": (*") + 1));
}

void trace(const Launch& launch, VectorAccesses accesses) {
  const char* path = std::getenv(kTraceVariable);
  if (path == nullptr) return;
  std::FILE* file = std::fopen(path, "a");
  if (file == nullptr) fail("cannot write " + std::string(path));
  std::fprintf(file, "%s %ld %ld\n", unqualified_name(launch.kernel).c_str(), accesses.loads, accesses.stores);
  std::fclose(file);
}

void override_from_environment(int& value, const char* variable) {
  if (const char* setting = std::getenv(variable)) value = std::stoi(setting);
}

}  // namespace

// Programs are built with -finstrument-functions: only the call itself shows which overload or instantiation a
// launch site means, and so whose attributes apply.
extern "C" void __cyg_profile_func_enter(void* function, void* /*call_site*/) {
  if (starting == nullptr || !is_kernel(function)) return;
  if (starting->shared_bytes > static_cast<size_t>(attributes_of(function).maxDynamicSharedSizeBytes)) {
    reject(*starting, "more dynamic shared memory than the kernel's attribute allows");
  }
  starting = nullptr;
}

void run_launch(const Launch& launch) {
  check_shape(launch);
  size_dynamic_shared_memory(launch.shared_bytes);
  take_vector_accesses();
  starting = &launch;
  const bool reverse = runs_in_reverse();
  const size_t blocks = volume(launch.grid);
  for (size_t turn = 0; turn < blocks; ++turn) {
    scrub_shared_memory();
    run_block(launch, position_in(launch.grid, reverse ? blocks - 1 - turn : turn), reverse);
  }
  if (starting != nullptr) reject(launch, "it is not a __global__ function");
  trace(launch, take_vector_accesses());
}

}  // namespace autotune::testing

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  using namespace autotune::testing;
  ++queries;
  *attributes = attributes_of(kernel);
  override_from_environment(attributes->maxThreadsPerBlock, kMaxThreadsVariable);
  override_from_environment(attributes->maxDynamicSharedSizeBytes, kMaxDynamicSharedVariable);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  using namespace autotune::testing;
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    if (value < 0 || value > kMostDynamicSharedBytes) fail("cudaFuncSetAttribute: invalid shared memory size");
    attributes_of(kernel).maxDynamicSharedSizeBytes = value;
  } else {
    if (value < -1 || value > 100) fail("cudaFuncSetAttribute: invalid carveout");
    attributes_of(kernel).preferredShmemCarveout = value;
  }
  return cudaSuccess;
}

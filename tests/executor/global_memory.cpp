#include "tests/executor/global_memory.h"

#include <sanitizer/common_interface_defs.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "tests/executor/cuda/runtime_api.h"
#include "tests/executor/fail.h"

namespace autotune::testing {
namespace {

constexpr size_t kAllocationAlignment = 256;
constexpr size_t kVectorAlignment = 8;
constexpr int kFreshByte = 0xcd;

VectorAccesses vector_accesses;

// From start to size, highest start first. Never destroyed: a program's own statics may allocate and free.
auto& allocations() {
  static auto& sizes = *new std::map<std::uintptr_t, size_t, std::greater<>>;
  return sizes;
}

bool is_global(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const auto below = allocations().lower_bound(address);
  return below != allocations().end() && address - below->first < below->second;
}

void check_alignment(const void* pointer, size_t alignment, const char* access) {
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0) return;
  __sanitizer_print_stack_trace();
  fail(std::string(access) + " a misaligned address: the type needs " + std::to_string(alignment) + "-byte alignment");
}

}  // namespace

VectorAccesses take_vector_accesses() { return std::exchange(vector_accesses, {}); }

// copy_plugin.cpp puts a call before every copy of a struct, in whatever memory.
extern "C" void executor_observe_copy(const void* target, size_t target_alignment, const void* source,
                                      size_t source_alignment) {
  check_alignment(target, target_alignment, "store to");
  check_alignment(source, source_alignment, "load from");
  vector_accesses.stores += target_alignment >= kVectorAlignment && is_global(target);
  vector_accesses.loads += source_alignment >= kVectorAlignment && is_global(source);
}

}  // namespace autotune::testing

using autotune::testing::allocations;
using autotune::testing::fail;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  if (posix_memalign(pointer, autotune::testing::kAllocationAlignment, bytes) != 0) fail("cudaMalloc: out of memory");
  allocations()[reinterpret_cast<std::uintptr_t>(*pointer)] = bytes;
  return cudaMemset(*pointer, autotune::testing::kFreshByte, bytes);
}

cudaError_t cudaFree(void* pointer) {
  if (pointer != nullptr && allocations().erase(reinterpret_cast<std::uintptr_t>(pointer)) == 0) {
    fail("cudaFree: the pointer did not come from cudaMalloc");
  }
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind /*kind*/) {
  std::memcpy(target, source, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemset(void* target, int value, size_t bytes) {
  std::memset(target, value, bytes);
  return cudaSuccess;
}

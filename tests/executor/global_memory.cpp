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

// The driver gives zeros for memory that it does not know.
// NOLINTNEXTLINE(readability-non-const-parameter): it has the type of the driver's function
int pointer_attributes(unsigned count, int* attributes, void** answers, unsigned long long address) {
  enum { kIsFromMalloc = 10, kRangeStart, kRangeSize };
  const auto own = allocations().lower_bound(address);
  const bool is_known = own != allocations().end() && address - own->first < own->second;
  for (unsigned index = 0; index < count && is_known; ++index) {
    if (attributes[index] == kIsFromMalloc) *static_cast<int*>(answers[index]) = 1;
    if (attributes[index] == kRangeStart) *static_cast<std::uintptr_t*>(answers[index]) = own->first;
    if (attributes[index] == kRangeSize) *static_cast<size_t*>(answers[index]) = own->second;
  }
  return 0;
}

void check_alignment(const void* pointer, size_t alignment, const char* access) {
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0) return;
  __sanitizer_print_stack_trace();
  fail(std::string(access) + " a misaligned address: the type needs " + std::to_string(alignment) + "-byte alignment");
}

}  // namespace

void add_allocation(const void* begin, size_t bytes) { allocations()[reinterpret_cast<std::uintptr_t>(begin)] = bytes; }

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
  autotune::testing::add_allocation(*pointer, bytes);
  return cudaMemset(*pointer, autotune::testing::kFreshByte, bytes);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** entry, unsigned /*version*/,
                                             unsigned long long /*flags*/) {
  if (std::strcmp(symbol, "cuPointerGetAttributes") != 0) fail(std::string("the executor lacks ") + symbol);
  *entry = reinterpret_cast<void*>(&autotune::testing::pointer_attributes);
  return cudaSuccess;
}

void* executor_assume_aligned(const void* pointer, size_t alignment) {
  autotune::testing::check_alignment(pointer, alignment, "an assumption about");
  return const_cast<void*>(pointer);
}

void executor_assume(bool holds) {
  if (!holds) fail("__builtin_assume: the condition is false");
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

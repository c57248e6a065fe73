#include "tests/executor/shared_memory.h"

#include <sanitizer/asan_interface.h>

#include <cstdint>
#include <cstring>

#include "tests/executor/cuda/threads.h"

extern "C" {
extern std::uint64_t executor_shared_begin[], executor_shared_end[];
alignas(128) char executor_dynamic_shared[autotune::testing::kMostDynamicSharedBytes + 128];
}

namespace autotune::testing {
namespace {

std::size_t dynamic_bytes = 0;

}  // namespace

void size_dynamic_shared_memory(std::size_t bytes) {
  dynamic_bytes = bytes;
  __asan_poison_memory_region(executor_dynamic_shared, sizeof executor_dynamic_shared);
  __asan_unpoison_memory_region(executor_dynamic_shared, bytes);
}

unsigned dynamic_shared_size() { return dynamic_bytes; }

void scrub_shared_memory() {
  std::memset(executor_dynamic_shared, 0xff, dynamic_bytes);
  // Volatile, or this would become a memset, which AddressSanitizer reports for crossing the arrays' guard zones.
  for (volatile std::uint64_t* word = executor_shared_begin; word < executor_shared_end; ++word) *word = ~0ULL;
}

}  // namespace autotune::testing

// The main() of a program that holds one kernel and its variants, and compares them.
//
// It prints a line before each run, and one after it, so that the last line names the run that a sanitizer ended:
//
//   start PLAN VARIANT LAUNCH
//   same PLAN VARIANT LAUNCH RAN_TUNED_KERNEL HAS_MORE_PACKS HAS_FEWER_STORES READS_MORE_SHARED
//   wrong PLAN VARIANT LAUNCH WHY
//
// Variant 0 is the original. If it is wrong, by a race, a read of unwritten shared memory or an access near a
// buffer's end, the launch is dropped.
// The arguments are the variants and launches to leave out of plans, as in `0v3 2l0`.
#pragma once

#include <stddef.h>

#include "tests/executor/cuda/vector_types.h"

namespace autotune::fuzz {

inline constexpr int kMostBuffers = 12;
inline constexpr int kMostIntegers = 8;

struct Contents {
  int bytes = 4;  // of one number
  bool is_real = true;
  unsigned long long mask = ~0ULL;  // the bits that an integer may have. With fewer, a float is such an integer
};

struct Pointer {
  int buffer = 0;
  int offset = 0;  // in numbers, from a 256-byte boundary. There is room on both sides
};

struct Call {
  dim3 grid;
  dim3 block;
  unsigned shared_bytes = 0;
  Pointer pointers[kMostBuffers];
  int integers[kMostIntegers];
};

using Runner = void (*)(dim3 grid, dim3 block, unsigned shared_bytes, void* const* pointers, const int* integers);

// The comparisons of one setting.
struct Plan {
  const Contents* buffers;
  int buffer_count;
  const Call* calls;
  int call_count;
  const Runner* variants;  // null for one that does not run here
  int variant_count;
};

// The program defines them.
extern const Plan kPlans[];
extern const int kPlanCount;

void run_threads(const char* kernel, void (*thread)(void*), void* closure, dim3 grid, dim3 block, size_t shared_bytes);

// The executor's own launch instantiates five functions for each site. This has one, and evaluates the arguments in
// every thread, which is the same where they have no effects.
template <class Thread>
void launch(const char* kernel, Thread thread, dim3 grid, dim3 block, size_t shared_bytes = 0,
            void* /*stream*/ = nullptr) {
  run_threads(kernel, [](void* closure) { (*static_cast<Thread*>(closure))(); }, &thread, grid, block, shared_bytes);
}

}  // namespace autotune::fuzz

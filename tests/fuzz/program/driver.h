// The main() of a program that holds one kernel and its variants, and compares them.
//
// It prints a line before each run, and one after it, so that the last line names the run that a sanitizer ended:
//
//   start VARIANT LAUNCH
//   same VARIANT LAUNCH RAN_TUNED_KERNEL HAS_MORE_PACKS HAS_FEWER_STORES READS_MORE_SHARED
//   wrong VARIANT LAUNCH WHY
//
// Variant 0 is the original. If it is wrong, by a race or a read of unwritten shared memory, the launch is dropped.
// The arguments are the variants and launches to leave out, as in `v3 l0`.
#pragma once

#include "tests/executor/cuda/vector_types.h"

namespace autotune::fuzz {

inline constexpr int kMostBuffers = 12;
inline constexpr int kMostIntegers = 8;

struct Contents {
  int bytes = 4;  // of one number
  bool is_real = true;
  unsigned long long mask = ~0ULL;  // the bits that an integer may have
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

struct Plan {
  const Contents* buffers;
  int buffer_count;
  const Call* calls;
  int call_count;
  const Runner* variants;  // null for one that does not compile
  int variant_count;
};

// The program defines it.
extern const Plan kPlan;

}  // namespace autotune::fuzz

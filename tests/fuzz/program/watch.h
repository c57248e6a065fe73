// Sees every access of a launch to global and shared memory. It finds races whatever the order of threads, and holds a
// variant to the original's footprint, which is tighter than the bounds of any buffer.
#pragma once

#include <cstdint>
#include <string>

#include "tests/fuzz/program/driver.h"

namespace autotune::fuzz {

enum class AccessKind { kRead, kWrite, kAtomic };

struct Observed {
  std::string problem;  // the first, if any
  long packs = 0;       // accesses to several numbers of global memory at once
  long stores = 0;      // of numbers, to global memory
  long shared_reads = 0;
  long storing_blocks = 0;
  std::uint64_t order = 0;  // a hash of the steps from each of a thread's global accesses to its next
};

// Gives an address in the middle of the buffer. Each number takes its first value when a run first touches it.
// Every plan has the same number of buffers, and the first sets them in order.
char* set_buffer(std::size_t index, const Contents& contents);

// A run that is not the original's is compared with the latest that was.
void begin_run(bool is_original);
Observed end_run();

}  // namespace autotune::fuzz

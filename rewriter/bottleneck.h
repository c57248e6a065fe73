// What the original kernel's counters say about where to look first.
#pragma once

#include "rewriter/recipe.h"

namespace autotune::rewriter {

enum class Bottleneck {
  kWaiting,       // no unit is busy
  kInstructions,  // issue, or one of the arithmetic units
  kTraffic,       // a cache, shared or constant memory, or DRAM with bytes that nothing uses
  kMemoryLimit,   // DRAM, with bytes that the kernel uses
};

// False if each of the steps saves only what the kernel has to spare.
bool may_relieve(const Recipe& steps, Bottleneck bottleneck);

}  // namespace autotune::rewriter

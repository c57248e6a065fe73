// Outputs whose rows go wherever a counter says.
//
//   int at = atomicAdd(count, 1);
//   keys[at] = key;                  one list, with a column of 4 bytes
//   points[3 * at + axis] = ...;     and one of 12
#pragma once

#include <vector>

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Buffers that the same atomics place are columns of one list. The place may pass through shared memory and shuffles.
std::vector<AppendedList> appended_lists(const ParsedKernel& kernel);

}  // namespace autotune::rewriter

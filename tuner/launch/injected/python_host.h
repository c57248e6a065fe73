// Questions for the Python interpreter, where the user's program is one. Runs inside that program, as part of the
// capture library. Each waits for the interpreter's lock, so the caller must hold no lock that another launch needs.
#pragma once

#include <string>
#include <vector>

#include "runtime/memory.h"

namespace autotune::tuner {

// The interpreter's file and its PATH, each ended by a NUL. Empty in any other program.
std::string python_and_its_path();

// The blocks that PyTorch's caching allocator has handed out of its pools, which the driver knows only as a whole.
std::vector<runtime::DeviceSpan> pooled_blocks();

// The program's shared libraries, each ended by a NUL.
std::string loaded_libraries();

}  // namespace autotune::tuner

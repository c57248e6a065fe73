// What each integer argument is for, going by where the index analysis finds it.
#pragma once

#include <map>
#include <string>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/kernel_info.h"

namespace autotune::rewriter {

// A later use outranks an earlier one.
enum class IntegerUse {
  kOther,      // a flag, a seed or a value
  kOffset,     // is added to an index
  kPitch,      // multiplies an index
  kStride,     // multiplies the position along x, where the other positions have factors too
  kLoopBound,  // of a thread's own loop
  kExtent,     // bounds the threads, or is the length of a row that they spread along
};

// By the names of KernelInfo's scalar fields, for each of them that is no float.
std::map<std::string, IntegerUse> classify_integers(const KernelInfo& info, const Analysis& analysis);

}  // namespace autotune::rewriter

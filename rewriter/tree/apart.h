// What a host function has checked of the kernel's pointer parameters.
#pragma once

#include <map>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Two that are checked lead into different allocations if one of them is kFromAll.
enum class Apart { kUnchecked, kFromSome, kFromAll };

using ApartPointers = std::map<const Variable*, Apart>;

}  // namespace autotune::rewriter

// What scalarize tells those who propose it.
#pragma once

#include "rewriter/analysis/memory/accesses.h"

namespace autotune::rewriter {

// The vector that the access is to, or is to a member of. Null if it is not to one in global memory.
NodePtr vector_of(const Access& access);

}  // namespace autotune::rewriter

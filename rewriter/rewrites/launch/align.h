// What a proposer must know of align.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Whether a step can name this parameter of the kernel.
bool can_align(const Variable& parameter);

}  // namespace autotune::rewriter

// Which of a kernel's floating-point data decide where it reads and writes, or how long it loops. Other values in them
// could take the kernel out of its buffers, or keep it from ending.
#pragma once

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// The parameters that point to such floats, and the variables at file scope that hold them. Values are followed through
// variables, arrays, pointers and calls in any order, so the answer errs towards more.
Variables steering_floats(const Function& kernel);

}  // namespace autotune::rewriter

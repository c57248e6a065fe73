// Where a kernel's floats go. Values are followed through variables, arrays, pointers and calls in any order, so the
// answers err towards more. They name memory by the parameters that point to it, and the variables at file scope.
#pragma once

#include <set>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// The memory whose floats decide where the kernel reads and writes, or how long it loops. Other values in it could take
// the kernel out of its buffers, or keep it from ending.
Variables steering_floats(const Function& kernel);

// The memory that gets values which are computed from those of the variables, or from what the atomics leave behind.
Variables memory_computed_from(const Function& kernel, const NodePtr& body, const Variables& variables,
                               const std::set<const Node*>& atomics);

// The memory that is stored to at places which are computed from the atomic's result.
Variables memory_placed_by(const Function& kernel, const Node& atomic);

}  // namespace autotune::rewriter

// The thread's variables through which one iteration of a loop may hand a value to a later one.
#pragma once

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// Those that the code may read before it has assigned them, or whose address it takes.
Variables exposed_variables(const NodePtr& code);

// Those from outside `iteration` that it may change, and may read before it has assigned them. `kernel` is the body
// that holds the loop, and `accesses` are the loop's.
Variables carried_variables(const NodePtr& kernel, const NodePtr& loop, const NodePtr& iteration,
                            const std::vector<const Access*>& accesses);

// Those from outside the loop that it may change, and whose value something may read after it.
Variables results_of(const NodePtr& kernel, const NodePtr& loop, const std::vector<const Access*>& accesses);

}  // namespace autotune::rewriter

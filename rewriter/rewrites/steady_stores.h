// Whether each iteration of a loop overwrites all that the one before stored. This reads the text and not the index
// analysis, in which a macro's value could make an index look the same in every iteration.
#pragma once

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// The variable that an object lies in, also for `*(float4*)&a[i]`. Null for one that is reached through a pointer.
const Variable* array_accessed(const NodePtr& object);

// `start` is the first statements of the loop's body. Refuses unless they store the same elements of the arrays in each
// iteration.
void refuse_unsteady_stores(const NodePtr& loop, const NodePtr& start, const Variables& arrays);

}  // namespace autotune::rewriter

// Whether each iteration of a loop overwrites all that the one before stored.
#pragma once

#include "rewriter/tree/effects.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variable that an object lies in, also for `*(float4*)&a[i]`. Null for one that is reached through a pointer.
const Variable* array_accessed(const NodePtr& object);

// `start` is the first statements of the body of a loop in the variant. Refuses unless they store the same elements of
// the arrays in each iteration, also after a loop around this one starts it again.
void refuse_unsteady_stores(const Variant& variant, const NodePtr& loop, const NodePtr& start, const Variables& arrays);

}  // namespace autotune::rewriter

// The two halves of the registers rewrite.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Gives constant bounds to the loops whose counters index the array, and moves their own bounds into a guard.
void extend_loops(Variant& variant, const NodePtr& declarator);

// Replaces each access whose subscripts the compiler cannot know by one that compares them with every position.
// Refuses one that it cannot replace.
void select_elements(Variant& variant, const Variable& array);

}  // namespace autotune::rewriter

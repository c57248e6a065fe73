// The parts of the registers rewrite.
#pragma once

#include <string>
#include <vector>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/analysis/memory/array_uses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// An array, and the function in which its subscripts are to become constants.
struct ArrayScope {
  const Function& function;
  const Variable& array;
  const Variable& owner;  // the variable that is declared: the array, or the one of which it is a flat view
  Nodes extents;          // as a loop's bound may say them. Null for one that cannot be written again
};

// Gives constant bounds to the loops whose counters index the array, and moves their own bounds into a guard.
NodePtr extend_loops(const ArrayScope& scope, const NodePtr& body);

// Replaces each access whose subscripts the compiler cannot know by one that compares them with every position.
// Refuses one that it cannot replace.
NodePtr select_elements(Variant& variant, const ArrayScope& scope, const NodePtr& body);

// Both of those, and a pragma for each loop that must be unrolled.
NodePtr with_constant_subscripts(Variant& variant, const ArrayScope& scope, const NodePtr& body);

// Turns the run-time indices that come through pointers, casts and called functions into subscripts. Those of the
// array's own name in the kernel are left to be made constant.
void follow_pointers(Variant& variant, const NodePtr& declarator);

// A select reads every element, and C++ does not allow that for one that has no value yet.
NodePtr with_zeros(const NodePtr& body, const Variable& array);

// The name of a device function, added to the variant, that takes an array of this rank, subscripts and maybe a value.
// `op` is empty to read, "=" to write, "exchange" to write and give the old value, or one that can_update_all() takes.
std::string select_helper(Variant& variant, const std::string& op, int dimensions);
// Whether `x op 0` leaves an integer as it is.
bool can_update_all(const std::string& op);

}  // namespace autotune::rewriter

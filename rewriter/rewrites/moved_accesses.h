// Sends each access to an array to another address, however the array is reached. Pointers keep their old values, so
// all arithmetic on them still holds:
//
//   float* row = s + y * 32; row[x]   ->   float* row = s + y * 32; *place(s, &row[x])
//   fill(s, in)                       ->   fill_copy(s, s, in)
#pragma once

#include <memory>

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// `place` is a function from the array's start and an old address to the new one.
NodePtr placed_object(const std::shared_ptr<const Function>& place, const NodePtr& start, const NodePtr& object);

// The parameter in which a function's copy gets the array's start.
VariablePtr start_parameter(Variant& variant, const Variable& array);

}  // namespace autotune::rewriter

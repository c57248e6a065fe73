// Sends each access to an array to another address, however the array is reached. Pointers keep their old values, so
// all arithmetic on them still holds:
//
//   float* row = s + y * 32; row[x]   ->   float* row = s + y * 32; *place(s, &row[x])
//   fill(s, in)                       ->   fill_copy(s, s, in)
#pragma once

#include <memory>
#include <string>

#include "rewriter/emit/code/formula.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// What the analysis sees of a function from the array's start and an old address to the new one.
class PlaceFunction {
 public:
  // Of the old address from the start, in bytes. The function's text must declare it as `offset`.
  Formula offset() const;
  std::shared_ptr<const Function> named(const std::string& name, const Formula& new_offset) const;

 private:
  VariablePtr start_ = pointer_to_bytes("start");
  VariablePtr logical_ = pointer_to_bytes("logical");

  static VariablePtr pointer_to_bytes(const char* name);
};

// The object at the address that such a function gives.
NodePtr placed_object(const std::shared_ptr<const Function>& place, const NodePtr& start, const NodePtr& object);

// The parameter in which a function's copy gets the array's start.
VariablePtr start_parameter(Variant& variant, const Variable& array);

}  // namespace autotune::rewriter

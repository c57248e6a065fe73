// A layout for a shared array of any shape, however it is reached: each access moves from element i, counted from the
// array's start, to element f(i).
//
//   s[y * 32 + x]                     ->   s[s_padded(y * 32 + x)]
//   float* row = s + y * 32; row[x]   ->   float* row = s + y * 32; *s_place(s, &row[x])
//
// Pointers keep their old values, so all arithmetic on them still holds, and only the access itself is moved. A
// device function that makes such accesses is copied, since other kernels may call it.
#pragma once

#include <functional>
#include <string>

#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/emit/code/formula.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct IndexMapping {
  std::string adjective;  // "padded", for the function's name
  std::string purpose;    // for its comment
  std::function<Formula(const Formula& index)> formula;

  // It permutes each run of this many elements, and so keeps the array's size. 0 if it needs a longer array.
  std::int64_t period = 0;
};

class MappedArray {
 public:
  // Refuses unless every access to the array is accounted for.
  MappedArray(const Variant& variant, VariablePtr array);

  std::int64_t element_bytes() const { return innermost(*array_->type).bytes; }
  // How many elements must move together, since one access covers them, or one bank holds them.
  std::int64_t unit() const;

  void apply(Variant& variant, const IndexMapping& mapping) const;

 private:
  VariablePtr array_;
  ArrayFlow flow_;
};

}  // namespace autotune::rewriter

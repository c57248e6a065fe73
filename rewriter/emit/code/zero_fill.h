// Whether `is_here ? value : 0` can stand for a value that some threads or copies must not compute.
#pragma once

#include "rewriter/tree/implicit.h"

namespace autotune::rewriter {

inline bool takes_zero(const Type& type) { return type.is_arithmetic() && !type.is_enum; }

// Beside a 0, an object such as a __half would be converted to int, and a braced list would be no expression.
inline bool is_written_as_number(const NodePtr& value) {
  return spelled(value).type->is_arithmetic() && !spelled(value).is(Kind::kList);
}

}  // namespace autotune::rewriter

// What pad tells those who propose it.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The fewest elements that hold a whole number of the widest access.
std::int64_t widest_use(const Variant& variant, const Variable& array);

}  // namespace autotune::rewriter

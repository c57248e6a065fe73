// What unroll tells those who propose it.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Whether a step can name the loop, and would change its pragma.
bool can_unroll(const Variant& variant, const Node& loop);

}  // namespace autotune::rewriter

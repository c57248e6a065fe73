// For rewrites that pay only once a loop is unrolled.
#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// unroll(LOOP,full)
Step full_unroll_step(const NodePtr& loop);

// Whether a step can name the loop, and would change its pragma.
bool can_unroll(const Variant& variant, const Node& loop);

}  // namespace autotune::rewriter

// For rewrites that pay only once a loop is unrolled.
#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// unroll(LOOP,full)
Step full_unroll_step(const NodePtr& loop);
// The same for the loop that does the most work, if its length is known and not too great.
std::optional<Step> hot_loop_unroll_step(const Survey& survey);

// Whether a step can name the loop, and would change its pragma.
bool can_unroll(const Variant& variant, const Node& loop);

}  // namespace autotune::rewriter

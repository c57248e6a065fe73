#pragma once

#include <optional>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// For the first loop with a barrier that it applies to.
std::optional<Step> full_tiles_step(const Variant& variant);

}  // namespace autotune::rewriter

#pragma once

#include <optional>

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

// For the first loop that has two barriers. It may still be refused.
std::optional<Step> double_buffer_step(const Variant& variant);

}  // namespace autotune::rewriter

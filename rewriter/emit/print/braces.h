#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variant's body without the braces that rewrites put around the end of a block, where they keep no names apart.
NodePtr without_idle_braces(const Variant& variant);

}  // namespace autotune::rewriter

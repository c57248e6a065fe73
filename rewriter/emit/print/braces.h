#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// A body of the variant without the braces that rewrites put around statements, where they keep no names apart.
NodePtr without_idle_braces(const Variant& variant, const NodePtr& body);

}  // namespace autotune::rewriter

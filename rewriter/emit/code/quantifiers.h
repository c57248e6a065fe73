// Conditions about all the copies of a merged thread, or any: `all_copies<4>([&](int c) { return i[c] < n; })`.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

enum class Quantifier { kAll, kAny };

// Over the copies that the kCopies node counts.
NodePtr quantified(Variant& variant, Quantifier quantifier, const Node& copies, const NodePtr& condition);

}  // namespace autotune::rewriter

// Conditions about all the copies of a merged thread, or any: `all_copies<4>([&](int c) { return i[c] < n; })`.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

enum class Quantifier { kAll, kAny };

// Over the copies that the kCopies node counts.
NodePtr quantified(Variant& variant, Quantifier quantifier, const Node& copies, const NodePtr& condition);

// For printing, after the last step. Where all of a few such conditions are a branch's, loops are shorter than the
// helper:
//
//   bool is_whole = true;
//   for (int c = 0; c < 4; ++c) is_whole = is_whole && i[c] < n;
//   if (is_whole) {
Variant with_quantifiers_as_loops(Variant variant);

}  // namespace autotune::rewriter

// Gives a counter that runs up from zero to loops that count in another way, for steps that need one.
//
//   for (p = row; p != row + n; ++p) ...   ->   p = row;
//                                               for (int trip = 0; trip < n; ++trip) { ...; ++p; }
//
// It also takes `for (k = n; k > 0; --k)`, `for (k = 0; k != n; ++k)`, `for (int k = 0; k < n; k += 3)` and
// `while (n--)`.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Null for any other loop. `body` is the function's, with the loop in it.
NodePtr counting_up(Variant& variant, const NodePtr& body, const NodePtr& loop);

// The counted loop with `*(p + i)` in place of `*p++`, so that `p` keeps its first value. Null unless it counts from
// zero, and nothing later reads what it bumps.
NodePtr without_bumps(const NodePtr& body, const NodePtr& loop);

}  // namespace autotune::rewriter

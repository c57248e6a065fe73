// A check before a loop computes the addresses of all its accesses, also of those that the thread skips. What such an
// address is made of may have no value in that thread, and C++ does not allow reading it.
//
//   int at;                              ->   int at = 0;
//   if (is_edge) at = first;                  if (is_edge) at = first;
//   if (are_apart(&in[at], ...)) ...          if (are_apart(&in[at], ...)) ...
//
// Any value will do, since the check can only fail needlessly for an access that is not made.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// The variant's body, with a zero for each variable that a check may read before it is set. Refuses.
NodePtr with_checked_variables_set(const Variant& variant);

}  // namespace autotune::rewriter

// The conditions that steps have added, as a person would write them. Later steps and the probes need them as they are,
// so this is left to the printer.
//
//   if (a) { if (b) f(); }                     ->   if (a && b) f();
//   for (c...) if (a) { if (b) continue; ... }  ->   for (c...) { if (!a || b) continue; ... }
//   if (are_apart(...) && are_apart(...)) {    ->   const bool can_reorder = are_apart(...) && are_apart(...);
//                                                   if (can_reorder) {
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

NodePtr with_plain_conditions(const Variant& variant, const NodePtr& body);

}  // namespace autotune::rewriter

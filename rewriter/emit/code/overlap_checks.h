// Checks at run time that accesses touch other bytes, for steps that change their order.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Pointers to the first and the last element.
struct AddressRange {
  NodePtr first;
  NodePtr last;
};

NodePtr are_apart(Variant& variant, const AddressRange& one, const AddressRange& other);

// Whether all that some corners enclose lies apart from all that others do.
NodePtr are_apart(Variant& variant, Nodes corners, const Nodes& others);

// Whether an element lies outside all that the corners enclose.
NodePtr is_outside(Variant& variant, const NodePtr& element, Nodes corners);

// Whether it is a call that one of these has made.
bool is_overlap_check(const Variant& variant, const Node& node);

}  // namespace autotune::rewriter

// The one list of an array's uses, which every rewrite of its layout or storage works from.
#pragma once

#include <vector>

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// `a[i][j]` in `a[i][j].x += 1`.
struct ElementUse {
  NodePtr element;
  NodePtr object;               // the element, or the member of it that is used
  NodePtr user;                 // kLoad, kAssign, kIncrement, kModify, kUnevaluated, or the kAddress given to an atomic
  NodePtr parent;               // of the user
  std::int64_t wide_bytes = 0;  // of a vector that starts at the element, as in `*(float4*)&a[i][j]`
};

enum class WideUses { kRefused, kAllowed };

// Throws Refused unless each mention of the array is a use of one element.
std::vector<ElementUse> element_uses(const NodePtr& body, const Variable& array,
                                     WideUses wide_uses = WideUses::kRefused);

// The subscripts of an element, outermost first, and the array that they are applied to.
Nodes subscripts_of(const NodePtr& element);
NodePtr array_of_element(const NodePtr& element);

// One for each of a body's private arrays.
Nodes local_array_declarators(const NodePtr& body);

}  // namespace autotune::rewriter

// The one list of an array's uses, which every rewrite of its layout or storage works from.
#pragma once

#include <vector>

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// `a[i][j]` in `a[i][j].x += 1`.
struct ElementUse {
  NodePtr element;
  NodePtr object;               // the element, or the member of it that is used
  NodePtr user;                 // kLoad, kAssign, kIncrement, kModify, kUnevaluated, or the kAddress given to an atomic
  NodePtr holder;               // the user's nearest ancestor that does more than pass it on
  std::size_t position = 0;     // among the holder's children
  NodePtr statement;            // that is just the user, or just the call that holds it. Null in a loop's header
  std::int64_t wide_bytes = 0;  // of a vector that starts at the element, as in `*(float4*)&a[i][j]`
};

enum class WideUses { kRefused, kAllowed };

// Throws Refused unless each mention of the array is a use of one element.
std::vector<ElementUse> element_uses(const NodePtr& body, const Variable& array,
                                     WideUses wide_uses = WideUses::kRefused);

// Those that read or write an element. Other mentions are left out, for steps that move no element.
std::vector<ElementUse> direct_uses(const NodePtr& body, const Variable& array);

// What the index analysis knows of them, also in the functions that the array is lent to.
std::vector<const Access*> accesses_to(const Variable& array, const NodePtr& body, const Analysis& analysis);

// The subscripts of an element, outermost first, and the array that they are applied to.
Nodes subscripts_of(const NodePtr& element);
NodePtr array_of_element(const NodePtr& element);

// One for each of a body's private arrays.
Nodes local_array_declarators(const NodePtr& body);

}  // namespace autotune::rewriter

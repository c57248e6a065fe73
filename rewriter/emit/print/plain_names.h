// Each variable that a step adds has a name of its own, by which a recipe can call its loop. In print it gets a plainer
// one wherever that hides nothing: `offset` for `offset2`, and the user's `i` for the `trip` that took its place.
#pragma once

#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

// Only the text of the result's nodes has the new names, so nothing but printing may follow.
NodePtr with_plain_names(const Variant& variant, const NodePtr& body);

}  // namespace autotune::rewriter

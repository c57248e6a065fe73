// The index analysis of a variant's trees, made once for each. It lives as long as the variant.
#pragma once

#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

const Analysis& facts_of(const Variant& variant);
// For a body that is to take the place of the variant's.
const Analysis& facts_of(const Variant& variant, const NodePtr& body);

}  // namespace autotune::rewriter

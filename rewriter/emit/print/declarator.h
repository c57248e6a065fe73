// A declarator has no text of its own, so giving it a value is an insertion.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// After the last bracket of a parsed array that has no initial value. None if a macro or an attribute is in the way.
Span place_for_value(const Node& declarator);

}  // namespace autotune::rewriter

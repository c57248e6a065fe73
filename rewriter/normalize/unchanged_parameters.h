// A struct among a kernel's parameters whose address is taken, as by an accessor's methods, could change at any store.
// Where it never does, its fields are as good as scalar parameters, and merged threads can share it.
#pragma once

#include "rewriter/tree/node.h"

namespace autotune::rewriter {

// Call it before the tree is shared.
void mark_unchanged_parameters(const Function& kernel);

}  // namespace autotune::rewriter

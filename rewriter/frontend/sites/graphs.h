// A program finds a kernel's node in a CUDA graph by the kernel's address, and edits it by the kernel's parameters.
#pragma once

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// False only for a unit that is the whole program, and never looks at a graph's nodes.
bool may_look_into_graphs(const Unit& unit);

}  // namespace autotune::rewriter

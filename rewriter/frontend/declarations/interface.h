// The kernel as a launch sees it: its symbol, the layout of its parameters, and the variables that the host fills.
#pragma once

#include <vector>

#include "rewriter/frontend/declarations/entry.h"
#include "rewriter/kernel_info.h"

namespace autotune::rewriter {

KernelInfo describe_interface(const Unit& unit, const Entry& kernel, const std::vector<const clang::VarDecl*>& symbols);

}  // namespace autotune::rewriter

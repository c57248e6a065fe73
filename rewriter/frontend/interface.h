// The kernel as a launch sees it: its symbol, the layout of its parameters, and the variables that the host fills.
#pragma once

#include "rewriter/frontend/entry.h"
#include "rewriter/kernel_info.h"

namespace autotune::rewriter {

KernelInfo describe_interface(const Unit& unit, const Entry& kernel);

// Notes in `info` if the symbol cannot be replayed.
Symbol describe_symbol(const Unit& unit, const clang::VarDecl& symbol, KernelInfo& info);

}  // namespace autotune::rewriter

// The host code's uses of the kernel.
#pragma once

#include "rewriter/frontend/unit.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Lists in `definition` the launches that can be turned into calls of a host function, and notes in `info` what any
// launch says about the block and shared memory. `written` is the kernel, or the template that it instantiates.
void find_launch_sites(const Unit& unit, const clang::FunctionDecl& kernel, const clang::FunctionDecl& written,
                       Definition& definition, KernelInfo& info);

}  // namespace autotune::rewriter

// The text around the kernel and its launch sites, which a guarded diff needs.
#pragma once

#include "rewriter/frontend/unit.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Adds to `info` what the launch sites say: the block, and whether there is dynamic shared memory.
Definition describe_definition(const Unit& unit, const clang::FunctionDecl& kernel, KernelInfo& info);

// A declaration's tokens, from `template` or `extern "C"` if it has them.
clang::SourceRange full_range(const clang::Decl& declaration);

}  // namespace autotune::rewriter

// The kernel's place in its file and in the build.
#pragma once

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/frontend/slice/reach.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Completes `parsed` with its surroundings, and with what the uses of the kernel in every unit say: the launch sites to
// redirect, the block, dynamic shared memory, attributes, and the names that are taken.
void add_surroundings(const Unit& unit, const SourceOptions& options, const clang::FunctionDecl& kernel,
                      const Reach& reach, ParsedKernel& parsed);

}  // namespace autotune::rewriter

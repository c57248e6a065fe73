// Which other units must be compiled to trust a patch.
#pragma once

#include <vector>

#include "rewriter/rewriter.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// Lists each unit that reads a changed file with the first such change. Of those that gain only the host function's
// declaration, one stands for all that have its flags.
void add_dependents(const ParsedKernel& kernel, bool edits_kernel, std::vector<FileChange>& changes);

}  // namespace autotune::rewriter

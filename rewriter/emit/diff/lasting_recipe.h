// A recipe names a loop or an array by its line, as in `k@12`, and any edit above moves that. A record counts among
// the namesakes instead: `k#2` is the second.
#pragma once

#include <string>

#include "rewriter/recipe.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

std::string lasting_recipe(const ParsedKernel& kernel, const Recipe& recipe);

// Throws InputError if the kernel has no such loop or array any more.
Recipe present_recipe(const ParsedKernel& kernel, const std::string& lasting);

}  // namespace autotune::rewriter

// Whether other units can link to a host function that stands beside the kernel.
#pragma once

#include "rewriter/frontend/sites/redirection.h"

namespace autotune::rewriter {

// Fills in the linkage of `home`, or its obstacle. `mentions` are those in the unit's own files.
void describe_linkage(const Unit& unit, const clang::FunctionDecl& kernel, const std::vector<Mention>& mentions,
                      Home& home);

}  // namespace autotune::rewriter

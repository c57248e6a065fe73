// What else a file holds, and under which conditions.
#pragma once

#include <vector>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

// The file need not be one of the unit's.
std::vector<IfBranch> find_branches(const Unit& unit, const SourceFile& file);

// In the file that defines the kernel.
std::vector<Neighbour> find_neighbours(const Unit& unit, const clang::FunctionDecl& kernel, const SourceFile& file);

}  // namespace autotune::rewriter

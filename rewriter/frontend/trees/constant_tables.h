// The __constant__ variables that a kernel reaches, and what their declarations allow.
#pragma once

#include <vector>

#include "rewriter/frontend/slice/reach.h"
#include "rewriter/frontend/trees/tree_builder.h"
#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

std::vector<ConstantTable> describe_constant_tables(const Unit& unit, const clang::FunctionDecl& kernel,
                                                    const Reach& reach, TreeBuilder& builder);

}  // namespace autotune::rewriter

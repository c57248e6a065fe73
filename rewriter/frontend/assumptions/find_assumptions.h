// Lists what a parse of a kernel takes for granted. See tree/assumptions.h.
#pragma once

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/frontend/slice/reach.h"
#include "rewriter/tree/assumptions.h"

namespace autotune::rewriter {

Assumptions find_assumptions(const Unit& unit, const Conditionals& conditionals, const clang::FunctionDecl& kernel);

}  // namespace autotune::rewriter

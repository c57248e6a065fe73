#pragma once

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// Throws OverLimit if a function's body, or a variable's initial value, is nested too deeply, alone or with
// the functions that it calls.
void require_shallow(const Unit& unit, const clang::Stmt* code);

}  // namespace autotune::rewriter

// A function's text that stands at the kernel, or in it, sees more declarations than it did where it was written.
#pragma once

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// Whether one of those could win a name or an overload: it is declared in between, or a using-directive brings it in.
bool meets_rival_names(const Unit& unit, const clang::FunctionDecl& definition, const clang::FunctionDecl& kernel);

}  // namespace autotune::rewriter

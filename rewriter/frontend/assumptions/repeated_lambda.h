// A macro may write its argument several times, each time after other declarations, as AT_DISPATCH does with
// `scalar_t`. A lambda in there is then several lambdas, and one mark in its text marks them all.
#pragma once

#include <optional>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

// The variables and typedefs around the lambda that it names, and that tell it from its repetitions. Empty if it is
// not repeated. Nothing if other declarations may differ between them.
std::optional<std::vector<const clang::NamedDecl*>> names_that_tell_apart(const Unit& unit,
                                                                          const clang::CXXRecordDecl& closure);

}  // namespace autotune::rewriter

// Whether a struct before a lambda's function can stand for the lambda, and the text of that struct.
#pragma once

#include <optional>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/tree/assumptions.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

// Nothing unless the kernel's late argument is a lambda that can be marked.
std::optional<GivenLambda> describe_given_lambda(const Unit& unit, const clang::FunctionDecl& kernel,
                                                 const Assumptions& assumptions);

}  // namespace autotune::rewriter

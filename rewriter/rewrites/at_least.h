#pragma once

#include "rewriter/rewrites/rewrite.h"

namespace autotune::rewriter {

extern const Rewrite kAtLeast;

// The argument as a size of a boundary, with the value 0. Nothing if it is no integer that a size could be.
std::optional<LaunchRule::Boundary::Size> as_size(std::size_t parameter, const ScalarField& field);

}  // namespace autotune::rewriter

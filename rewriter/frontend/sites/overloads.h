// A launch of an overloaded name runs the kernel that its arguments' types choose. A host function stands for one.
#pragma once

#include "rewriter/frontend/parse/directives.h"

namespace autotune::rewriter {

// Whether its arguments have the same types in every build and instantiation.
bool has_fixed_types(const Unit& unit, const Conditionals& conditionals, const clang::CUDAKernelCallExpr& launch);

// Whether another build or instantiation may give the launch arguments that choose another overload.
bool may_choose_another_overload(const Unit& unit, const Conditionals& conditionals,
                                 const clang::CUDAKernelCallExpr& launch);

}  // namespace autotune::rewriter

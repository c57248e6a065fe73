// A redirected launch calls the host function in every build, so its name must mean this kernel in all of them.
#pragma once

#include "rewriter/frontend/parse/directives.h"

namespace autotune::rewriter {

// Whether another build may mean another kernel by the launch, lack the host function, or launch from the device.
// `name` is where the launch names `kernel`, as that is written.
bool may_be_rebound(const Unit& unit, const Conditionals& conditionals, const clang::CUDAKernelCallExpr& launch,
                    clang::SourceLocation name, const clang::FunctionDecl& kernel);

}  // namespace autotune::rewriter

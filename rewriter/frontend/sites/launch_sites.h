// One launch, as text that can become a call of a host function.
#pragma once

#include <optional>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

struct WrittenLaunch {
  LaunchSite site;
  std::optional<MacroLaunch> macro;  // if the kernel is a macro's argument
};

// `name` is where the launch names its kernel. Nothing if a call in its place might mean something else.
std::optional<WrittenLaunch> read_launch_site(const Unit& unit, const Conditionals& conditionals,
                                              const clang::CUDAKernelCallExpr& launch, clang::SourceLocation name);

// Takes a variable for its initial value. The result only steers the static model, so it may be a guess.
std::optional<Dim3> likely_block(const clang::ASTContext& context, const clang::Expr& block);

}  // namespace autotune::rewriter

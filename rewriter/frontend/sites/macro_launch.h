// A launch in a macro whose kernel is a parameter: `#define RUN(kernel, data) kernel<<<4, 8>>>(data)`.
#pragma once

#include <optional>

#include "rewriter/frontend/parse/directives.h"
#include "rewriter/tree/surroundings.h"

namespace autotune::rewriter {

// The use that gives the kernel's name, at `name`, to the launch. Nothing unless the name is typed in the use, and the
// use means the same definition in every build.
std::optional<MacroLaunch> read_macro_launch(const Unit& unit, const Conditionals& conditionals,
                                             clang::SourceLocation name, LaunchSite launch);

}  // namespace autotune::rewriter

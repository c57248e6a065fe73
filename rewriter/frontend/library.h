// What the toolkit's and the standard library's device functions do, by name.
#pragma once

#include <string_view>

#include "rewriter/frontend/clang.h"

namespace autotune::rewriter {

// Traits, as in node.h, of a function at global scope.
unsigned traits_by_name(std::string_view name);

unsigned library_traits(const clang::FunctionDecl& function);

}  // namespace autotune::rewriter

#pragma once

#include <string_view>

namespace autotune::rewriter {

// Of the Clang that is linked in, such as 22.1.0.
std::string_view clang_version();

}  // namespace autotune::rewriter

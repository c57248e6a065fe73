#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autotune::rewriter {

// Whether the source that a variants.cuh embeds has each of the pieces, which are as plain_code() gives them. True if
// it embeds none, since it then holds no copy either.
bool header_has_code(std::string_view header, const std::vector<std::string>& pieces);

}  // namespace autotune::rewriter

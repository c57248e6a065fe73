#pragma once

#include <string>
#include <string_view>

namespace autotune::testing {

// Respells launches, `extern __shared__` and pointer casts as the executor needs them. Lines keep their numbers.
std::string to_host_syntax(std::string_view cuda_source);

}  // namespace autotune::testing

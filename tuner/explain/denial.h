#pragma once

#include <string>
#include <string_view>

namespace autotune::tuner {

// That the counters could not be read, why, and how to get them. `error` is CUPTI's.
std::string explain_denial(std::string_view error);

}  // namespace autotune::tuner

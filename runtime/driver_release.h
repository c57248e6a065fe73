#pragma once

#include <string>

namespace autotune::runtime {

// Changes with every update of the driver, so that times from two drivers are kept apart.
std::string driver_release();

}  // namespace autotune::runtime

#pragma once

#include <string>

namespace autotune::tuner {

// A line each for Clang, NVRTC and the driver. One that cannot be loaded gets the reason.
std::string component_versions();

}  // namespace autotune::tuner

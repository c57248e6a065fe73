// Launch geometry as the capture, the workers' messages and the report all write it.
#pragma once

#include <nlohmann/json.hpp>

#include "runtime/launch_rule.h"

namespace autotune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim3, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchShape, grid, block, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchRule, merged)

}  // namespace autotune

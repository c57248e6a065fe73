// NVRTC has none of the host's headers. This gives it what the kernel takes from them, with the host's meaning.
#pragma once

#include <string>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/frontend/slice/reach.h"

namespace autotune::rewriter {

std::string nvrtc_prelude(const Unit& unit, const Reach& reach);

}  // namespace autotune::rewriter

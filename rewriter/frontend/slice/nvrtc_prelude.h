// NVRTC has none of the host's headers. This gives it what the kernel takes from them, with the host's meaning.
#pragma once

#include <string>

#include "rewriter/frontend/parse/unit.h"
#include "rewriter/frontend/slice/reach.h"

namespace autotune::rewriter {

struct NvrtcPrelude {
  std::string
      headers;  // of the toolkit's libraries. NVRTC can precompile them if they stand first, in an #if of their own
  std::string rest;
};

NvrtcPrelude nvrtc_prelude(const Unit& unit, const Reach& reach);

}  // namespace autotune::rewriter

// Describes the textures and surfaces that a launch reaches. Part of the capture library.
#pragma once

#include <vector>

#include "tuner/launch/injected/memory_map.h"

namespace autotune::tuner {

// Adds their memory to the map. A handle that the driver does not know is left out, since a kernel may carry one as
// long as it does not use it. Throws a sentence for the user.
std::vector<Texture> describe_textures(const std::vector<FoundHandle>& handles, MemoryMap& memory);

}  // namespace autotune::tuner

#pragma once

#include <cstddef>
#include <span>

#include "rewriter/kernel_info.h"

namespace autotune::tuner {

// Gives floats other values nearby, so that constant inputs cannot hide a wrong variant, and leaves other contents
// alone. A float may be a position, so it only moves towards zero, by at most an eighth. Zeros, NaNs and infinities
// become 0.25 to 0.5. Denormals stay, since they are most often integers in disguise. `offset` is that of the bytes in
// their region, and with `seed` decides the values.
void perturb(std::span<char> bytes, const rewriter::Contents& contents, std::size_t seed, std::size_t offset);

}  // namespace autotune::tuner

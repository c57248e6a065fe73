#pragma once

#include <cstddef>
#include <span>

namespace autotune::tuner {

// Gives IEEE floats of this width other values nearby, so that constant inputs cannot hide a wrong variant. A float may
// be a position, so it only moves towards zero, by at most an eighth. Zeros, NaNs and infinities become 0.25 to 0.5.
// Denormals stay, since they are most often integers in disguise. `first` is the position of the first float in its
// region, and with `seed` decides the values.
void perturb(std::span<char> floats, int float_bytes, std::size_t seed, std::size_t first);

}  // namespace autotune::tuner

// --device
#pragma once

namespace autotune::tuner {

// Hides all but one of the visible GPUs, from this process and from all that it starts. Call it before the driver is
// loaded and before any thread starts. Throws rewriter::InputError if there is no such GPU.
void use_only_device(unsigned index);

}  // namespace autotune::tuner

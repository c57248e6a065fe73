#pragma once

#include <ostream>

#include "tuner/options/options.h"

namespace autotune::tuner {

// These throw rewriter::InputError for what the user can mend, and anything else if the tool or the GPU failed.
// The first gives the exit status.
int tune(const Options& options, std::ostream& out);
void list(const Options& options, std::ostream& out);

}  // namespace autotune::tuner

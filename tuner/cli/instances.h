#pragma once

#include <ostream>

#include "tuner/options/options.h"

namespace autotune::tuner {

// Tunes the entry or, for a template's bare name, each instantiation in turn. Gives the exit status.
int tune_entry(const Options& options, std::ostream& out);

}  // namespace autotune::tuner

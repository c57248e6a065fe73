// The commands for a source that holds a diff already. Each gives the exit status, or throws rewriter::InputError.
#pragma once

#include <ostream>

#include "tuner/options/options.h"

namespace autotune::tuner {

int check(const Options& options, std::ostream& out);
int refresh(const Options& options, std::ostream& out);
int revert(const Options& options, std::ostream& out);

}  // namespace autotune::tuner

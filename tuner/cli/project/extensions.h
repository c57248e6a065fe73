// The start of a run that names no build: the compile commands of the extensions that a Python program loads.
#pragma once

#include <string>
#include <vector>

#include "tuner/cli/session.h"
#include "tuner/options/options.h"

namespace autotune::tuner {

// Runs the program, and leaves `options` as they would be with -p. Throws rewriter::InputError if no command is found.
void find_extensions(Session& session, Options& options, std::vector<std::string>& notes);

}  // namespace autotune::tuner

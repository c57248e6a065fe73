// --param, for a file that is a program by itself and for a project that --build builds.
#pragma once

#include <ostream>

#include "tuner/cli/session.h"
#include "tuner/cli/tune.h"
#include "tuner/parameters/search.h"

namespace autotune::tuner {

// The source as one kernel's run is to take it. Throws rewriter::InputError.
Start start_with_constants(const Options& options, std::ostream& out);

// Searches with the user's budget and floor, and prints the table. `workshop` needs only its builds.
ParameterResults search_constants(Session& session, const Options& options, const Space& space, Workshop workshop,
                                  bool has_gpu);

}  // namespace autotune::tuner

// From the tasks' results to the diff, the summary and the exit status.
#pragma once

#include "tuner/cli/session.h"
#include "tuner/project/summary.h"

namespace autotune::tuner {

int merge_results(Session& session, const Options& options, Summary summary);

}  // namespace autotune::tuner

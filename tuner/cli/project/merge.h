// From the tasks' results to the diff, the summary and the exit status.
#pragma once

#include "tuner/cli/session.h"
#include "tuner/project/summary.h"
#include "tuner/rebuild/project_copy.h"

namespace autotune::tuner {

// With a copy, the diff is checked in the whole program.
int merge_results(Session& session, const Options& options, Summary summary, ProjectCopy* copy = nullptr);

}  // namespace autotune::tuner

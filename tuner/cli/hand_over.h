// The end of one kernel's run: applying its diff or saying how to, and the exit status.
#pragma once

#include <vector>

#include "tuner/cli/session.h"
#include "tuner/cli/tune.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

// The source that the run began with.
struct TunedFrom {
  std::vector<rewriter::FileChange> earlier;  // lead there from the disk
  std::vector<rewriter::FileChange> files;    // as they were parsed
  bool replaces_tuning = false;
};

Tuned hand_over(Session& session, const Options& options, const Report& report, const TunedFrom& from,
                const rewriter::KernelInfo& kernel);

}  // namespace autotune::tuner

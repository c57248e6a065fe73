// From timed finalists to a winner.
#pragma once

#include "tuner/report/report.h"

namespace autotune::tuner {

// Sets `chosen` and `in_place`, and marks the checks on which the winner did not run its tuned path.
void decide(Report& report);

}  // namespace autotune::tuner

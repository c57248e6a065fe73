#pragma once

#include "tuner/report/terminal.h"

namespace autotune::tuner {

// The findings, the traffic, the occupancy, the limits and the counters.
void print_diagnosis(Terminal& terminal, const Report& report);

// A line for each of the first few.
void print_top_findings(Terminal& terminal, const Report& report);

}  // namespace autotune::tuner

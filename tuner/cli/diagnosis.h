// Gathers the evidence for a run's explanation.
#pragma once

#include "tuner/measure/gpu.h"
#include "tuner/measure/original.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

// The winner's confirmation has this time already. Call it before the counters are read, which slows later launches.
runtime::Estimate time_original(Gpu& gpu, const Original& original, const Report& report);

// From the report's time, counters and variants. Where there was no search, the rewriter's ideas stand in for those.
Explanation explain_run(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch, const Original& original,
                        const Report& report, Seconds time_for_cures);

// Nothing without counters.
std::optional<rewriter::Bottleneck> bottleneck_of(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch,
                                                  const std::vector<Counter>& read);

}  // namespace autotune::tuner

// Gathers the evidence for a run's explanation.
#pragma once

#include <future>
#include <map>

#include "tuner/measure/gpu.h"
#include "tuner/measure/original.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

// The winner's confirmation has this time already. Call it before the counters are read, which slows later launches.
runtime::Estimate time_original(Gpu& gpu, const Original& original, const Report& report);

// Its arguments must outlive it.
class Explainer {
 public:
  Explainer(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch, const Original& original,
            Seconds time_for_cures)
      : kernel_(kernel), launch_(launch), original_(original), time_for_cures_(time_for_cures) {}

  // Diagnoses the search's variants in the background, which can take seconds and needs nothing of the finals.
  void start(const Report& report);
  // From the report's time, counters and variants. Where there was no search, the rewriter's ideas stand in for those.
  Explanation finish(const Report& report);

 private:
  Explanation explain_run(const Report& report, bool may_diagnose);

  const rewriter::Kernel& kernel_;
  const rewriter::ModelLaunch& launch_;
  const Original& original_;
  Seconds time_for_cures_;
  std::map<rewriter::Recipe, rewriter::Diagnosis> diagnoses_;
  std::future<Explanation> started_;
};

// Nothing without counters.
std::optional<rewriter::Bottleneck> bottleneck_of(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch,
                                                  const std::vector<Counter>& read);

}  // namespace autotune::tuner

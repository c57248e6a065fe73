// Puts the model, ptxas's figures, the counters and the timed variants together. It touches no GPU and no compiler.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tuner/explain/explanation.h"

namespace autotune::tuner {

// All of it is about the original kernel.
struct Evidence {
  rewriter::Diagnosis diagnosis;
  Resources resources;
  std::string arch;
  LaunchShape shape;
  bool is_grid_known = false;
  bool is_shared_known = true;  // the size of dynamic shared memory
  int multiprocessors = 0;      // 0 without a GPU
  std::optional<runtime::Estimate> microseconds;
  std::vector<Counter> counters;
};

// Variants that may remove a finding.
struct Candidates {
  struct Entry {
    rewriter::Recipe recipe;
    std::optional<double> gain;
  };

  std::vector<Entry> entries;  // the best first
  std::function<rewriter::Diagnosis(const rewriter::Recipe&)> diagnose;
};

Explanation explain(const Evidence& evidence, const Candidates& candidates);

// The steps of explain(), in their order.
void weigh_resources(const Evidence& evidence, Explanation& explanation);
void weigh_counters(const Evidence& evidence, Explanation& explanation);
void find_cures(const Evidence& evidence, const Candidates& candidates, Explanation& explanation);
std::optional<double> estimate_gain(const JudgedFinding& finding, const Evidence& evidence,
                                    const Explanation& explanation);
// For a kernel whose time no finding so far explains.
void weigh_bound(const Evidence& evidence, Explanation& explanation);

// A finding about the whole kernel.
JudgedFinding& add_finding(const Evidence& evidence, rewriter::Finding::Kind kind, const std::string& message,
                           const std::string& cause, const std::string& advice, Explanation& explanation);

// The share of the GPU's warp slots that the grid can fill, in percent. It may be over 100.
double grid_percent(const Evidence& evidence, const Occupancy& occupancy);

}  // namespace autotune::tuner

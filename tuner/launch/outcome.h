// What a whole program does on the GPU, seen from outside, so that two builds of it can be compared.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/launch/project_request.h"
#include "tuner/launch/watched_run.h"

namespace autotune::tuner {

struct Outcome {
  ProgramEnd end;
  Copies copies;
  bool repeats_itself = true;                  // all of its runs ended alike, and copied the same back
  std::map<std::string, double> microseconds;  // by mangled kernel: the least of the runs
  std::vector<double> totals;                  // of each run
  Seconds longest_run{};

  double total() const;
  // Of the kernel with this signature, and of the one with this plain name that may run in its place.
  double time_of(const std::string& signature, const std::string& tuned_kernel = "") const;

  // Why `other`, of a changed build, does not end as this did. Empty if it does.
  std::string other_end(const Outcome& other) const;
  // For a changed build, which may hang.
  Seconds patience() const;
};

// Runs the program `least_runs` times, and up to `most_runs` if it is short. Throws rewriter::InputError.
Outcome observe(Workspace& workspace, Program program, const std::string& cupti_library, int least_runs, int most_runs);

}  // namespace autotune::tuner

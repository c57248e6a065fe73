// Whole projects. --all plans, runs each task and merges; with --slurm it only plans, and the other two follow.
#pragma once

#include <ostream>

#include "tuner/options/options.h"

namespace autotune::tuner {

// These give the exit status, and throw as tune() does.
int tune_project(Options options, std::ostream& out);
int run_task(const Options& options, std::ostream& out);
int merge_project(const Options& options, std::ostream& out);

}  // namespace autotune::tuner

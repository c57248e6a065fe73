// Searching the user's own constants. Host code may use them in any way, so each configuration is a build and a run of
// the whole program, which must copy back what the original does. It knows no compiler and no GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "tuner/parameters/results.h"

namespace autotune::tuner {

struct Workshop {
  // Builds run side by side, each in a place of its own, from 0, which it keeps until its program has run.
  std::size_t places = 1;
  // Throws CannotBuild.
  std::function<Program(std::size_t place, const Configuration&)> build;
  // As observe() takes them. Empty without a GPU.
  std::function<Outcome(const Program&, int least_runs, int most_runs)> run;
  // After the original has run, from place 0. Throws rewriter::InputError.
  std::function<void()> check_original = [] {};
  std::function<void(const std::string&)> show_progress = [](const std::string&) {};
};

// After the first few, it tries those nearest to the best for as long as `budget` lasts. Throws rewriter::InputError if
// the original gives nothing to compare with.
ParameterResults search_parameters(const Space& space, const Workshop& workshop, Seconds budget, double least_gain);

}  // namespace autotune::tuner

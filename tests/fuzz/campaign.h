// Tries the kernels of seeds, and keeps count.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/fuzz/comparison.h"
#include "tests/fuzz/recipes.h"

namespace autotune::fuzz {

// All that a seed stands for. The kernel and the launches do not depend on the rewriter.
struct Case {
  RandomKernel kernel;
  std::vector<Call> calls;
  Recipes recipes;
};

// Throws InputError if the rewriter cannot parse the kernel.
Case make_case(std::uint64_t seed);

struct Tally {
  // A pair is a kernel and a recipe that applied, and whose patched program agreed with the original in some launch.
  struct Pairs {
    long all = 0;
    long tuned = 0;  // in some launch, no check of the emitted code chose a fallback for good
    long refused = 0;
  };
  Pairs pairs;
  std::map<std::string, Pairs> by_form;

  long kernels = 0;
  long proposed_pairs = 0;
  long composed_pairs = 0;
  long runs = 0;
  long tuned_runs = 0;
  long overlapping_runs = 0;
  long launches = 0;
  long dropped_launches = 0;
  long nvrtc_builds = 0;

  std::vector<std::string> faults;

  void add_seed(std::uint64_t seed);
  std::string summary() const;
};

}  // namespace autotune::fuzz

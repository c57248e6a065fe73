// Plain values that the GPU worker takes and gives.
#pragma once

#include <string>
#include <vector>

namespace autotune::tuner {

// What kernels run on.
struct Inputs {
  std::string capture;     // its folder
  bool perturbed = false;  // with other floats in place of the recorded ones

  bool operator==(const Inputs&) const = default;
};

// What several runs of an original kernel show.
struct Baseline {
  std::string instability;     // how it differs from itself. If not empty, nothing can be verified against it
  std::string weakness;        // why agreeing with it proves little, if that is so
  double seconds_per_run = 0;  // with restoring and comparing
};

// A round times each kernel once. Rounds past the least number are taken while `seconds` have not passed.
struct SamplePlan {
  int least_rounds = 0;
  int most_rounds = 0;
  double seconds = 0;
};

// Microseconds, for each kernel and then for each round.
using Samples = std::vector<std::vector<double>>;

struct Counter {
  std::string name;   // for report.json
  std::string label;  // for people
  double value = 0;
};

}  // namespace autotune::tuner

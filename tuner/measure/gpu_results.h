// Plain values that the GPU worker takes and gives.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/measure/sample_plan.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

// In place of a capture's own. Pointers among the arguments are as they were recorded.
struct Resizing {
  Dim3 grid;
  Arguments arguments;

  bool operator==(const Resizing&) const = default;
};

// What kernels run on.
struct Inputs {
  std::string capture;                   // its folder
  bool perturbed = false;                // with other floats in place of the recorded ones
  std::vector<std::size_t> unperturbed;  // regions that keep theirs all the same
  std::optional<Resizing> resized;

  bool operator==(const Inputs&) const = default;
};

// What several runs of an original kernel show.
struct Baseline {
  std::string instability;     // how it differs from itself. If not empty, nothing can be verified against it
  std::string weakness;        // why agreeing with it proves little, if that is so
  double seconds_per_run = 0;  // with restoring and comparing
};

// Around a series of times.
struct GpuState {
  double busy_share = 0;  // of its time, that went to other processes
  double megahertz = 0;
  double peak_megahertz = 0;
  double empty_microseconds = 0;  // the time that is measured for a kernel that does nothing
};

// Times, and how each kernel's results compared after its last run.
struct CheckedSamples {
  struct Check {
    Match match = Match::kIdentical;  // kFusedMultiplyAdd means only that floats are very close
    std::string difference;           // empty unless it is wrong
  };

  Samples samples;
  std::vector<Check> checks;
  GpuState state;
};

struct Counter {
  std::string name;   // for report.json
  std::string label;  // for people
  double value = 0;
};

}  // namespace autotune::tuner

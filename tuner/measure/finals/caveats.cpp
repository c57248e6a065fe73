#include "tuner/measure/finals/caveats.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace autotune::tuner {

std::vector<std::string> timing_caveats(const GpuState& state, double microseconds) {
  constexpr double kBusy = 0.05;
  constexpr double kThrottled = 0.85;
  constexpr double kShortKernel = 10;
  std::vector<std::string> caveats;
  if (state.busy_share > kBusy) {
    caveats.push_back(fmt::format(
        "The GPU is busy: other work took {:.0f}% of its time. The times may be too long, and a gain may be missed.",
        100 * state.busy_share));
  }
  if (state.megahertz < kThrottled * state.peak_megahertz) {
    caveats.push_back(fmt::format(
        "The GPU is throttled: it ran at {:.0f} of its {:.0f} MHz. At full speed another variant may be the best.",
        state.megahertz, state.peak_megahertz));
  }
  if (microseconds < kShortKernel * state.empty_microseconds) {
    caveats.push_back(
        fmt::format("The kernel is short. Each time includes the {:.1f} us that even an empty kernel takes.",
                    state.empty_microseconds));
  }
  return caveats;
}

bool is_disturbed(const GpuState& state) { return !timing_caveats(state, HUGE_VAL).empty(); }

std::string_view to_string(Path path) {
  return std::array{"tuned", "partly", "fallback", "original", "unknown"}.at(static_cast<std::size_t>(path));
}

std::string doubt_about(Path path) {
  switch (path) {
    case Path::kFallback: return "only the variant's fallback ran";
    case Path::kUnknown: return "it is not known whether the tuned code ran";
    case Path::kOriginal: return "the diff runs the original kernel for it";
    default: return "";
  }
}

}  // namespace autotune::tuner

// What a reader should know before trusting a time or a check.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/measure/finals/finalist.h"
#include "tuner/measure/gpu_results.h"

namespace autotune::tuner {

// Sentences about the times of a kernel that takes `microseconds`.
std::vector<std::string> timing_caveats(const GpuState& state, double microseconds);

// Busy or throttled, so that another run may measure other times.
bool is_disturbed(const GpuState& state);

// As report.json spells it.
std::string_view to_string(Path path);
// Why a check that took this path proves little. Empty if it does not.
std::string doubt_about(Path path);

}  // namespace autotune::tuner

#pragma once

#include <filesystem>

#include "tuner/report/report.h"

namespace autotune::tuner {

inline constexpr const char* kInPlaceDiff = "in-place.diff";

// Removes what an earlier run wrote to the folder, and nothing else, so that a run that fails leaves no stale diff.
// variants.cuh stays until it is written again, because the source may include it.
void remove_outputs(const std::filesystem::path& folder);

void write_outputs(const Report& report, const std::filesystem::path& folder);

// Where write_outputs() puts the diff of Report::choice().
std::filesystem::path diff_file(const Report& report, const std::filesystem::path& folder);

}  // namespace autotune::tuner

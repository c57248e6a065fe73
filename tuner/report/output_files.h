#pragma once

#include <array>
#include <filesystem>

#include "tuner/report/report.h"

namespace autotune::tuner {

inline constexpr const char* kBestDiff = "best.diff";
inline constexpr const char* kInPlaceDiff = "in-place.diff";
inline constexpr const char* kUnmeasuredDiff = "unmeasured.diff";
inline constexpr const char* kReport = "report.json";
inline constexpr const char* kProjectReport = "project.json";  // in its place, for a whole project
inline constexpr const char* kPage = "report.html";
inline constexpr const char* kVariants = "variants.cuh";

// What an earlier run must not leave in place, where it could pass for this one's. variants.cuh stays until it is
// written again, because the source may include it.
inline constexpr std::array kResultFiles{kBestDiff, kInPlaceDiff, kUnmeasuredDiff, kReport, kProjectReport, kPage};

void write_outputs(const Report& report, const std::filesystem::path& folder);

// Where write_outputs() puts the diff of Report::choice().
std::filesystem::path diff_file(const Report& report, const std::filesystem::path& folder);

}  // namespace autotune::tuner

#pragma once

#include <filesystem>

#include <array>
#include "tuner/measure/finals/choice.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

inline constexpr const char* kBestDiff = "best.diff";
inline constexpr const char* kInPlaceDiff = "in-place.diff";
inline constexpr std::array<const char*, Choice::kMostPassedOver> kPassedOverDiffs{"passed-over-1.diff",
                                                                                   "passed-over-2.diff"};
inline constexpr const char* kUnmeasuredDiff = "unmeasured.diff";
inline constexpr const char* kReport = "report.json";
inline constexpr const char* kProjectReport = "project.json";  // in its place, for a whole project
inline constexpr const char* kPage = "report.html";
inline constexpr const char* kVariants = "variants.cuh";
inline constexpr const char* kCaptureFolder = "launch.capture";

// variants.cuh may be committed and come back from a checkout, where only its last line shows that it is unedited.
std::string with_checksum(const std::string& header);
bool has_its_checksum(std::string header);

void write_outputs(const Report& report, const std::filesystem::path& folder);

// Where write_outputs() puts the diff of Report::choice().
std::filesystem::path diff_file(const Report& report, const std::filesystem::path& folder);

}  // namespace autotune::tuner

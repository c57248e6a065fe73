// For hosts that compile and launch kernels themselves: what a kernel takes, and its tuned form with the launch rule.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "rewriter/rewriter.h"
#include "tuner/export/formula.h"
#include "tuner/measure/flags.h"
#include "tuner/report/report.h"

namespace autotune::tuner {

inline constexpr const char* kExportedSource = "tuned.cu";
inline constexpr const char* kExportedLaunch = "tuned.json";

// What --describe prints.
Formula::Json description_of(const rewriter::Kernel& kernel, const std::optional<std::string>& gpu);

// The tool reads a file as nvcc does. Throws rewriter::InputError if NVRTC compiles it too, but to another kernel,
// since the host's original and the tuned one could then disagree.
void require_one_reading(const rewriter::Kernel& kernel, const rewriter::SourceOptions& source,
                         const ExtraFlags& extra);

// Writes those two files, for the report's choice or else for the original.
void export_kernel(const rewriter::Kernel& kernel, const rewriter::SourceOptions& source, const ExtraFlags& extra,
                   const Report& report, const std::filesystem::path& folder);

}  // namespace autotune::tuner

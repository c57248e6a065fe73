// The user's source files, before Clang reads them and after.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "rewriter/rewriter.h"

namespace autotune::tuner {

inline constexpr std::size_t kMostSourceBytes = 16 << 20;

// Throws rewriter::InputError for a file that is missing, empty, binary or too large, and for a folder.
void require_source_file(const std::filesystem::path& file);

// The file and the user's own headers as they are now, each as a change that changes nothing.
std::vector<rewriter::FileChange> snapshot_of(const rewriter::Kernel& kernel);

}  // namespace autotune::tuner

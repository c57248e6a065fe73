// Inline, since the library in the build's processes links nothing of the tool's.
#pragma once

#include <algorithm>
#include <filesystem>

namespace autotune::tuner {

// Whether `path` is `folder` or lies below it, by their spelling.
inline bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace autotune::tuner

// Whose a path is, as the library in the build's processes sees it.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "tuner/rebuild/is_within.h"
#include "tuner/rebuild/recording.h"

namespace autotune::tuner {

inline bool is_within_listed(const std::filesystem::path& path, const std::filesystem::path& list) {
  std::ifstream folders(list);
  for (std::string folder; std::getline(folders, folder, '\0');)
    if (is_within(path, folder)) return true;
  return false;
}

// `path` has no links, and `folder` is the one that holds the copy.
inline bool is_users(const std::filesystem::path& folder, const std::filesystem::path& path) {
  return !is_within(path, folder) && is_within_listed(path, folder / kUsersFile) &&
         !is_within_listed(path, folder / kToolsFile);
}

}  // namespace autotune::tuner

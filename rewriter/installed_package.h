// A Python package's headers are given with -I, though they are not the user's to edit.
#pragma once

#include <filesystem>

namespace autotune::rewriter {

// Its folder in site-packages or dist-packages. Empty for any other file.
inline std::filesystem::path installed_package_of(const std::filesystem::path& file) {
  for (auto above = std::filesystem::absolute(file).lexically_normal(); above.has_relative_path();
       above = above.parent_path()) {
    const std::filesystem::path parent = above.parent_path().filename();
    if (parent == "site-packages" || parent == "dist-packages") return above;
  }
  return {};
}

inline bool is_installed(const std::filesystem::path& file) { return !installed_package_of(file).empty(); }

// Whether it is a library's, as PyTorch's files are to an extension's `own` file.
inline bool is_of_other_package(const std::filesystem::path& file, const std::filesystem::path& own) {
  return is_installed(file) && installed_package_of(file) != installed_package_of(own);
}

}  // namespace autotune::rewriter

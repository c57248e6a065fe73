// A copy of some source files that keeps whole paths, so that an #include such as "../common.h" finds the copied
// header.
#pragma once

#include <filesystem>
#include <set>
#include <utility>

namespace autotune::tuner {

class SourceMirror {
 public:
  explicit SourceMirror(std::filesystem::path root) : root_(std::move(root)) {}

  std::filesystem::path place_of(const std::filesystem::path& real) const;

  // Gives the copy of each folder, and of the two above it, links to what it lacks. Nothing may be written there after
  // this. A link of the user's to something that has a copy leads to that.
  void link_missing_entries(const std::set<std::filesystem::path>& folders) const;

 private:
  std::filesystem::path root_;
};

// Of the files, and of all that they reach by `#include "..."` relative to the includer, under any #if. Behind a mere
// link to one of those folders, a header's "../" would lead back to the user's own files.
std::set<std::filesystem::path> folders_reached_from(std::set<std::filesystem::path> files);

}  // namespace autotune::tuner

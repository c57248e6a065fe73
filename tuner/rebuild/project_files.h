// Which of the user's files a copy of the project must hold.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace autotune::tuner {

// The message says why, as the end of a sentence.
class CannotBuild : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ProjectFiles {
  std::set<std::filesystem::path> roots;    // folders and files, with all below them
  std::set<std::filesystem::path> entries;  // a folder sorts before what it holds
  std::set<std::filesystem::path> linked;   // what links lead to, and is too large to take
  std::set<std::filesystem::path> left_out;
  std::uintmax_t bytes = 0;  // that a copy takes
};

// The working folder, and whatever outside it the project's build files, its source, its links or `words` lead to.
// `left_out` are folders of the tool's own. Throws CannotBuild if the working folder is too large.
ProjectFiles find_project_files(const std::vector<std::string>& words, const std::set<std::filesystem::path>& left_out);

bool is_unit(const std::filesystem::path& file);
bool is_header(const std::filesystem::path& file);
// A copy has a link in its place, until that is written to.
bool is_large_data(const std::filesystem::path& file);

}  // namespace autotune::tuner

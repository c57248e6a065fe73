#include "tuner/measure/nvcc/source_mirror.h"

#include <fstream>
#include <regex>
#include <string>
#include <vector>

namespace autotune::tuner {

namespace fs = std::filesystem;

fs::path SourceMirror::place_of(const fs::path& real) const {
  return root_ / fs::weakly_canonical(fs::absolute(real)).relative_path();
}

void SourceMirror::link_missing_entries(const std::set<fs::path>& folders) const {
  std::set<fs::path> filled;
  for (const fs::path& each : folders) {
    const fs::path folder = fs::weakly_canonical(each);
    filled.insert({folder, folder.parent_path(), folder.parent_path().parent_path()});
    fs::create_directories(place_of(folder));
  }
  for (const fs::path& folder : filled) {
    const fs::path copy = place_of(folder);
    std::error_code unreadable_or_copied;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable_or_copied)) {
      const fs::path target = entry.is_symlink() ? fs::canonical(entry, unreadable_or_copied) : fs::path();
      const bool has_copy = !target.empty() && (filled.contains(target) || fs::is_regular_file(place_of(target)));
      fs::create_symlink(has_copy ? place_of(target) : entry.path(), copy / entry.path().filename(),
                         unreadable_or_copied);
    }
  }
}

std::set<fs::path> folders_reached_from(std::set<fs::path> files) {
  static const std::regex kInclude(R"re(#\s*include\s*"([^"/][^"]{0,1024})")re");
  std::set<fs::path> folders;
  for (std::vector<fs::path> unread(files.begin(), files.end()); !unread.empty();) {
    const fs::path folder = unread.back().parent_path();
    std::ifstream stream(unread.back());
    unread.pop_back();
    folders.insert(folder);
    std::smatch match;
    for (std::string line; std::getline(stream, line);) {
      if (line.find("include") == std::string::npos || !std::regex_search(line, match, kInclude)) continue;
      std::error_code missing;
      const fs::path header = fs::canonical(folder / match.str(1), missing);
      if (fs::is_regular_file(header, missing) && files.insert(header).second) unread.push_back(header);
    }
  }
  return folders;
}

}  // namespace autotune::tuner

#include "tuner/cache/preprocessed.h"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <iomanip>
#include <sstream>

#include "tuner/cache/digest.h"
#include "tuner/system/files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;

Preprocessed::Preprocessed(const fs::path& kept, const fs::path& scratch) {
  std::string text;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(kept), {})) {
    if (path.extension() == ".ii") text += read_file(path);
  }
  // Each change of file has a line such as: # 1 "path" 2
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("# 1 \"")) continue;
    std::string file;
    std::istringstream(line.substr(line.find('"'))) >> std::quoted(file);
    // The tool wrote those in the scratch folder, but its links lead to the user's.
    std::error_code error;
    file = fs::canonical(scratch / file, error);
    if (!error && fs::is_regular_file(file) && !file.starts_with(fs::canonical(scratch).string())) files_.insert(file);
  }
  if (!text.empty() && text.find(".incbin") == std::string::npos)
    digest_ = tuner::digest(boost::algorithm::erase_all_copy(text, scratch.string()));
}

bool Preprocessed::changed_since(fs::file_time_type time) const {
  return std::ranges::any_of(files_, [&](const std::string& file) {
    std::error_code error;
    const fs::file_time_type written = fs::last_write_time(file, error);
    return error || (time <= written && written <= fs::file_time_type::clock::now());
  });
}

}  // namespace autotune::tuner

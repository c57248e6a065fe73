#include "tuner/rebuild/project_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <regex>
#include <sstream>

#include "tuner/project/profile.h"
#include "tuner/rebuild/is_within.h"
#include "tuner/report/output_files.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

struct Size {
  std::uintmax_t bytes = 0;
  std::size_t entries = 0;
};

constexpr Size kLargestProject{std::uintmax_t{8} << 30, 500'000};
// A `..` may also lead to a folder of many projects, or to the user's home.
constexpr Size kLargestNeighbour{256 << 20, 20'000};
constexpr std::uintmax_t kLargestCopiedData = 256 << 20;

bool is_build_file(const fs::path& file) {
  static const std::regex kName(R"((GNU)?[Mm]ake(file|\.).*|.*\.(mk|mak|make|cmake|sh|ninja)|)"
                                R"(CMakeLists\.txt|meson\.build|configure|setup\.py|SConstruct)");
  return std::regex_match(file.filename().string(), kName);
}

bool is_build_folder(const fs::path& folder) {
  return std::ranges::any_of(std::array{"Makefile", "makefile", "build.ninja", "CMakeLists.txt"},
                             [&](const char* name) {
                               std::error_code unreadable;
                               return fs::exists(folder / name, unreadable);
                             });
}

bool is_systems(const fs::path& path) {
  return path == "/" || std::ranges::any_of(std::array{"/bin", "/dev", "/etc", "/lib", "/proc", "/sys", "/usr"},
                                            [&](const char* folder) { return is_within(path, folder); });
}

// The paths in a line that start with `..`, as in `-I../include` and `$(HERE)/../lib`.
std::vector<fs::path> upward_paths(const std::string& line) {
  static const std::regex kUpward(R"((?:^|[^.\w/]|-[A-Za-z]+|[)}]/)(\.\.(?:/[\w.+-]{1,255}){0,32})(?![.\w]))");
  std::vector<fs::path> paths;
  if (line.find("..") == std::string::npos) return paths;
  for (std::sregex_iterator each(line.begin(), line.end(), kUpward), end; each != end; ++each)
    paths.emplace_back(each->str(1));
  return paths;
}

class Finder {
 public:
  explicit Finder(const std::set<fs::path>& left_out) : files_{.left_out = left_out} {}

  ProjectFiles find(const std::vector<std::string>& words) && {
    if (!add(here_, kLargestProject)) {
      throw CannotBuild(fmt::format("{} holds over {} GiB or {} files", here_.string(), kLargestProject.bytes >> 30,
                                    kLargestProject.entries));
    }
    for (const std::string& word : words) {
      for (const fs::path& path : upward_paths(word)) add_neighbour(here_, path);
      const fs::path named = word.substr(std::min(word.find('/'), word.size()));
      if (named.is_absolute() && is_build_folder(named)) add(fs::canonical(named), kLargestProject);
    }
    while (!unread_.empty()) follow(unread_.extract(unread_.begin()).value());
    return std::move(files_);
  }

 private:
  // A repository further down may be one that the build has fetched, and will ask.
  bool is_left_out(const fs::path& path, int depth) const {
    const fs::path name = path.filename();
    return files_.left_out.contains(path) || (name == ".git" && (depth == 0 || !fs::is_directory(path))) ||
           name == kProjectCaptures || name == kCaptureFolder;
  }

  // False, with nothing added, if it is larger.
  bool add(const fs::path& root, const Size& most) {
    if (files_.entries.contains(root)) return true;
    if (root != here_ && (is_systems(root) || !tried_.insert(root).second)) return false;
    std::set<fs::path> found{root};
    std::uintmax_t bytes = fs::is_regular_file(root) && !is_large_data(root) ? fs::file_size(root) : 0;
    std::error_code no_folder;
    for (fs::recursive_directory_iterator each(root, fs::directory_options::skip_permission_denied, no_folder), end;
         each != end; ++each) {
      if (is_left_out(*each, each.depth()) || files_.entries.contains(*each)) {
        each.disable_recursion_pending();
        continue;
      }
      found.insert(*each);
      if (!each->is_symlink() && each->is_regular_file() && !is_large_data(*each)) bytes += each->file_size();
      if (found.size() > most.entries || bytes > most.bytes || files_.bytes + bytes > kLargestProject.bytes)
        return false;
    }
    files_.roots.insert(root);
    files_.bytes += bytes;
    unread_.insert(found.begin(), found.end());
    files_.entries.merge(found);
    return true;
  }

  // The first folder that the path names is taken whole, since a header there includes those beside it.
  void add_neighbour(fs::path place, const fs::path& upward) {
    std::error_code unreadable;
    for (auto part = upward.begin(); part != upward.end(); ++part) {
      place = *part == ".." ? place.parent_path() : place / *part;
      if (*part == ".." && std::next(part) != upward.end()) continue;
      if (!fs::exists(place, unreadable) || add(fs::canonical(place), kLargestNeighbour)) break;
    }
    if (fs::is_symlink(place, unreadable) && files_.entries.insert(place).second) unread_.insert(place);
  }

  void follow(const fs::path& entry) {
    std::error_code broken;
    if (fs::is_symlink(entry)) {
      const fs::path target = fs::canonical(entry, broken);
      if (!broken && !add(target, is_build_folder(target) ? kLargestProject : kLargestNeighbour) && !is_systems(target))
        files_.linked.insert(target);
      return;
    }
    const bool is_code = is_unit(entry) || is_header(entry);
    const bool is_cache = entry.filename() == "CMakeCache.txt";
    if (!fs::is_regular_file(entry) || !(is_code || is_cache || is_build_file(entry))) return;
    std::istringstream lines(read_file(entry));
    for (std::string line; std::getline(lines, line);) {
      if (is_cache && line.starts_with("CMAKE_HOME_DIRECTORY:")) {
        if (const fs::path source = fs::canonical(line.substr(line.find('=') + 1), broken); !broken)
          add(source, kLargestProject);
      }
      if (is_cache || (is_code && line.find("include") == std::string::npos && line.find("\"../") == std::string::npos))
        continue;
      for (const fs::path& path : upward_paths(line)) add_neighbour(entry.parent_path(), path);
    }
  }

  fs::path here_ = fs::current_path();
  ProjectFiles files_;
  std::set<fs::path> unread_;
  std::set<fs::path> tried_;
};

bool has_extension(const fs::path& file, std::initializer_list<const char*> extensions) {
  return std::ranges::any_of(extensions, [own = file.extension()](const char* each) { return own == each; });
}

}  // namespace

ProjectFiles find_project_files(const std::vector<std::string>& words, const std::set<fs::path>& left_out) try {
  return Finder(left_out).find(words);
} catch (const std::system_error& error) {
  throw CannotBuild(error.what());
}

bool is_unit(const fs::path& file) { return has_extension(file, {".cu", ".c", ".cc", ".cpp", ".cxx", ".C"}); }

bool is_header(const fs::path& file) {
  return has_extension(file, {".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".def"});
}

// A build may write into its own products in place.
bool is_large_data(const fs::path& file) {
  return fs::file_size(file) > kLargestCopiedData && !has_extension(file, {".a", ".o", ".so"}) &&
         (fs::status(file).permissions() & fs::perms::owner_exec) == fs::perms::none;
}

}  // namespace autotune::tuner

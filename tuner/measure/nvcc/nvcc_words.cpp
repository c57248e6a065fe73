#include "tuner/measure/nvcc/nvcc_words.h"

#include <fmt/format.h>

#include <cstdlib>
#include <ranges>

#include "rewriter/diagnostics.h"
#include "tuner/cache/digest.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::InputError;

// nvcc puts paths in double quotes, which leave these their meaning. It spoils an apostrophe in -I.
constexpr const char* kSpecialInPaths = "$`\"\\,'\n";
// The values of other flags get no quotes.
constexpr const char* kSpecialInFlags = "$`\"\\'\n;&|<>()*?[]{}~#";

bool has_any(const std::string& text, const char* letters) { return text.find_first_of(letters) != std::string::npos; }

}  // namespace

void require_plain(const fs::path& scratch, const std::vector<std::string>& flags) {
  if (has_any(scratch, kSpecialInPaths) || has_any(fs::canonical(scratch), kSpecialInPaths)) {
    throw InputError(fmt::format(
        "nvcc cannot work in {}, whose path has a quote, a comma, a backslash, $ or `. Set XDG_CACHE_HOME to a folder "
        "without them.",
        scratch.parent_path().string()));
  }
  for (const std::string& flag : flags) {
    if (has_any(flag, kSpecialInFlags))
      throw InputError(fmt::format("nvcc would give the flag {} to a shell, which has a meaning for it", flag));
  }
}

void require_host_compiler(const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    if (!flag.starts_with("-ccbin=/") || fs::exists(flag.substr(flag.find('/')))) continue;
    throw InputError(
        fmt::format("the build's {} names a host compiler that is not on this machine. To use another, set "
                    "NVCC_APPEND_FLAGS=-ccbin=g++",
                    flag));
  }
}

std::map<std::string, std::string> absolute_search_paths(const std::string& path) {
  std::map<std::string, std::string> variables{{"PATH", path}};
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_CCBIN"}) {
    const char* value = std::getenv(name);
    // A compiler's bare name is looked for along PATH.
    if (value != nullptr && *value != '\0' && (std::string_view(name) != "NVCC_CCBIN" || has_any(value, "/")))
      variables[name] = value;
  }
  for (auto& [name, value] : variables) {
    std::vector<std::string> folders;
    for (const auto folder : std::views::split(value, ':'))
      folders.push_back(fs::current_path() / std::string(folder.begin(), folder.end()));
    value = fmt::format("{}", fmt::join(folders, ":"));
  }
  return variables;
}

std::vector<std::string> confined(const fs::path& scratch, std::vector<std::string> flags) {
  for (std::string& flag : flags) {
    const std::size_t start = flag.find('/');
    // Paths are left in these only where they are known to be read.
    if (start == std::string::npos || flag.starts_with("-ccbin=") || flag.starts_with("-ldir=") ||
        flag.starts_with("-Xcompiler="))
      continue;
    const std::string path = flag.substr(start);
    const std::string contents = fs::is_regular_file(path) ? read_file(path) : "";
    const std::string copy = "flag-" + digest(path + '\n' + contents);
    if (fs::is_regular_file(path)) Draft(scratch / copy, contents).commit();  // another build may be reading it
    if (fs::is_directory(path)) fs::create_directory(scratch / copy);
    flag.replace(start, path.size(), copy);
  }
  require_plain(scratch, flags);
  return flags;
}

fs::path link_to_folder(const fs::path& scratch, const std::string& folder) {
  fs::path link = scratch / ("folder-" + digest(folder));
  std::error_code error;
  fs::create_directory_symlink(fs::absolute(folder), link, error);
  if (error && error != std::errc::file_exists) throw std::system_error(error, "cannot make " + link.string());
  return link;
}

std::string plain_folder(const fs::path& scratch, const std::string& folder) {
  return has_any(folder, kSpecialInPaths) ? link_to_folder(scratch, folder).string() : folder;
}

std::string plain_file(const fs::path& scratch, const std::string& file) {
  const bool is_found = fs::exists(file);  // if not, it is looked for along the include path
  if (!has_any(file, kSpecialInPaths) && !(is_found && has_any(fs::canonical(file), kSpecialInPaths))) return file;
  const fs::path path = is_found ? fs::absolute(file) : fs::path(file);
  const std::string name =
      has_any(path.parent_path(), "\"\n") ? plain_folder(scratch, path.parent_path()) / path.filename() : path;
  if (has_any(name, "\n") || (has_any(name, "\"") && has_any(name, ">")))
    throw InputError(fmt::format("nvcc cannot take a file named {}. Rename it.", file));
  const fs::path includer = scratch / ("file-" + digest(file) + ".cu");
  const std::string quoted = has_any(name, "\"") ? '<' + name + '>' : '"' + name + '"';
  Draft(includer, "#include " + quoted + "\n").commit();  // another build may be reading it
  return includer;
}

std::vector<std::string> linker_words(const fs::path& scratch, const ExtraFlags& extra) {
  std::vector<std::string> words;
  words.reserve(extra.libraries.size());
  for (const fs::path library : extra.libraries)
    words.push_back(fs::path(plain_folder(scratch, library.parent_path())) / library.filename());
  words.insert(words.end(), extra.linker.begin(), extra.linker.end());
  require_plain(scratch, words);
  for (const std::string& folder : extra.library_dirs) words.push_back("-L" + plain_folder(scratch, folder));
  return words;
}

std::string plain_define(const std::string& definition) {
  std::string word;
  for (std::size_t at = 0; at < definition.size(); ++at) {
    const bool is_escaped = definition[at] == '\\' && at + 1 < definition.size();
    const char letter = definition[is_escaped ? ++at : at];
    // nvcc takes one backslash of each pair away, and the shell another.
    const bool is_special = letter == '$' || letter == '`' || letter == '\\';
    if (is_special) word += "\\\\";
    if (is_special || is_escaped) word += '\\';
    word += letter;
  }
  return word;
}

}  // namespace autotune::tuner

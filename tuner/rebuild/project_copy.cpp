#include "tuner/rebuild/project_copy.h"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>

#include "tuner/rebuild/recording.h"
#include "tuner/source/build_flags.h"
#include "tuner/source/nvcc_options.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

bool is_text(const fs::path& file) {
  std::string start(4096, '\0');
  std::ifstream stream(file, std::ios::binary);
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  return start.find('\0') == std::string::npos;
}

// A flag may stand just before a path, but no other path and no variable may, and its last name must end.
bool is_whole_path(const std::string& text, std::size_t begin, std::size_t end) {
  const auto is_in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 ||
           std::string_view("._+-").find(static_cast<char>(letter)) != std::string::npos;
  };
  std::size_t start = begin;
  while (start > 0 && is_in_name(text[start - 1])) --start;
  const bool follows_path = start < begin && (text[start] != '-' || (start > 0 && text[start - 1] == '/'));
  const bool follows_variable = begin > 0 && (text[begin - 1] == ')' || text[begin - 1] == '}');
  return !follows_path && !follows_variable && (end == text.size() || !is_in_name(text[end]));
}

std::string with_variable(const char* name, const std::string& word) {
  const char* value = std::getenv(name);
  return value != nullptr ? fmt::format("{} {}", value, word) : word;
}

std::string list_of(const std::set<fs::path>& paths) {
  std::string list;
  for (const fs::path& path : paths) list += path.string() + '\0';
  return list;
}

// The first error, or else the last line.
std::string gist_of(const std::string& output) {
  std::string gist;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) gist = line;
    for (const char* sign : {"error:", "error :", "fatal", "***", "undefined reference", "cannot find", "not found"})
      if (line.find(sign) != std::string::npos) return line;
  }
  return gist;
}

}  // namespace

ProjectCopy::ProjectCopy(Workspace& workspace, ProjectFiles files, std::string command) try
    : workspace_(workspace),
      files_(std::move(files)),
      command_(std::move(command)),
      folder_(fs::weakly_canonical(workspace.fresh_path("project"))),
      mirror_(folder_ / "copy"),
      library_(private_folder() / "libcuda-autotune-build.so") {
  if (!fs::exists(library_)) throw std::runtime_error("the installation lacks " + library_.string());
  if (library_.string().find_first_of(" :") != std::string::npos)
    throw CannotBuild("the system cannot load " + library_.string() + " from a path with a space or a colon");
  for (const fs::path& root : files_.roots) add_move(root, place_of(root));
  // A build that was set up in a shell knows the folder by the links that led there.
  std::error_code gone;
  if (const char* spelled = std::getenv("PWD"); spelled != nullptr && fs::equivalent(spelled, ".", gone))
    add_move(spelled, place_of(fs::current_path()));
  fs::create_directories(folder_ / kCommandsFolder);
  fs::create_directory(folder_ / "tmp");
  write_file(folder_ / kUsersFile, list_of(files_.roots) + list_of(files_.linked));
  write_file(folder_ / kToolsFile, list_of(files_.left_out));
  for (const fs::path& entry : files_.entries) copy(entry);
} catch (const std::system_error& error) {
  throw CannotBuild(error.what());
}

// Ninja, and Make or a shell, have their own ways to write a space.
void ProjectCopy::add_move(const std::string& from, const std::string& to) {
  for (const char* space : {"$ ", "\\ ", " "})
    moves_[boost::replace_all_copy(from, " ", space)] = boost::replace_all_copy(to, " ", space);
}

// Source gets the present time, so that all of it is compiled again. The rest keeps its own.
void ProjectCopy::copy(const fs::path& entry) const {
  const fs::path place = place_of(entry);
  fs::create_directories(place.parent_path());
  if (fs::is_symlink(entry)) {
    std::error_code loop;
    return fs::create_symlink(inward(fs::weakly_canonical(entry.parent_path() / fs::read_symlink(entry), loop)), place);
  }
  if (fs::is_directory(entry)) fs::create_directory(place);
  if (!fs::is_regular_file(entry) || access(entry.c_str(), R_OK) != 0) return;
  if (is_large_data(entry)) return fs::create_symlink(entry, place);
  if (is_text(entry)) {
    write_file(place, inward(read_file(entry)));
  } else {
    fs::copy_file(entry, place);
  }
  fs::permissions(place, fs::status(entry).permissions() | fs::perms::owner_write);
  if (!is_unit(entry)) fs::last_write_time(place, fs::last_write_time(entry));
}

void ProjectCopy::build(const std::vector<rewriter::FileChange>& changes) {
  fs::remove(folder_ / kStrayedFile);
  write_file(folder_ / kStartedFile, "");
  for (const auto& [file, text] : std::exchange(unpatched_, {})) write_file(place_of(file), text);
  for (const rewriter::FileChange& change : changes) {
    if (change.after == change.before) continue;
    if (!files_.entries.contains(change.path)) throw CannotBuild("the copy lacks " + change.path.string());
    unpatched_[change.path] = read_file(place_of(change.path));
    write_file(place_of(change.path), inward(change.after));
  }
  // Many a Makefile does not know which headers a file includes.
  for (const fs::path& entry : files_.entries) {
    std::error_code gone;
    if (is_unit(entry) && !fs::is_symlink(entry))
      fs::last_write_time(place_of(entry), fs::file_time_type::clock::now(), gone);
  }

  std::map<std::string, std::string> variables = environment();
  variables[kRecordVariable] = "1";
  variables["CCACHE_DISABLE"] = "1";                                // or the compiler would not run
  variables["GNUMAKEFLAGS"] = with_variable("GNUMAKEFLAGS", "-k");  // one error must not hide the other commands
  const fs::path log = workspace_.fresh_path("output");
  const Exit exit = *workspace_
                         .start({.words = {"/bin/sh", "-c", inward(command_)},
                                 .environment = variables,
                                 .output = log,
                                 .is_users = true,
                                 .folder = place_of(fs::current_path())})
                         ->wait(Seconds::max());
  fs::remove(folder_ / kUsedFile);
  if (!strayed().empty()) throw CannotBuild("its build was stopped, since it " + strayed());
  if (!exit.succeeded()) {
    const std::string output = read_file(log);
    workspace_.require_room(output);
    throw CannotBuild(fmt::format("its build {}: {}", exit.describe(), outward(gist_of(output))));
  }
  for (const rewriter::FileChange& change : changes) {
    const fs::path place = place_of(change.path);
    if (change.after != change.before && (!fs::exists(place) || read_file(place) != inward(change.after)))
      throw CannotBuild(fmt::format("its build generates {}, and so undoes the edit", change.path.string()));
  }
}

std::string ProjectCopy::strayed() const {
  return fs::exists(folder_ / kStrayedFile) ? read_file(folder_ / kStrayedFile) : "";
}

bool ProjectCopy::has_used_build() const { return fs::exists(folder_ / kUsedFile); }

std::vector<CompilerRun> ProjectCopy::compiler_runs() const {
  std::vector<CompilerRun> runs;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder_ / kCommandsFolder), {})) {
    std::istringstream record(read_file(file));
    std::string folder;
    std::getline(record, folder, '\0');
    std::vector<std::string> words;
    for (std::string word; std::getline(record, word, '\0');) words.push_back(word);
    CompilerRun& run = runs.emplace_back(outward(folder));
    for (const std::string& word : with_options_files_read(words, folder)) run.words.push_back(outward(word));
  }
  return runs;
}

Program ProjectCopy::moved(Program program) const {
  for (std::string& word : program.command) word = inward(word);
  program.folder = place_of(fs::current_path());
  program.environment = environment();
  return program;
}

std::string ProjectCopy::outward(std::string text) const {
  boost::replace_all(text, mirror_.string(), "");
  return text;
}

std::string ProjectCopy::inward(const std::string& text) const {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    const auto move = std::ranges::find_if(moves_, [&](const auto& each) {
      return text.compare(at, each.first.size(), each.first) == 0 && is_whole_path(text, at, at + each.first.size());
    });
    if (move == moves_.end()) continue;
    result.append(text, done, at - done).append(move->second);
    done = at + move->first.size();
    at = done - 1;
  }
  return result.append(text, done);
}

std::map<std::string, std::string> ProjectCopy::environment() const {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = inward(*entry);
    const std::size_t equals = text.find('=');
    if (text != *entry) variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  variables["PWD"] = place_of(fs::current_path());
  variables["TMPDIR"] = folder_ / "tmp";
  variables[kCopyFolderVariable] = folder_;
  variables["LD_PRELOAD"] = with_variable("LD_PRELOAD", library_);
  variables["ASAN_OPTIONS"] = with_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
  return variables;
}

}  // namespace autotune::tuner

#include "tuner/report/diff.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <sstream>
#include <string_view>
#include <tuple>

#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::FileChange;

bool lies_under(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

// Links are followed throughout, because neither git nor patch will write through one.
fs::path base_for(const std::vector<FileChange>& changes, const fs::path& working_folder) {
  const auto holds_all = [&](const fs::path& folder) {
    return std::ranges::all_of(
        changes, [&](const FileChange& change) { return lies_under(fs::weakly_canonical(change.path), folder); });
  };
  fs::path base = fs::weakly_canonical(working_folder);
  if (!holds_all(base)) base = fs::weakly_canonical(changes.front().path).parent_path();
  while (!holds_all(base)) base = base.parent_path();
  return base;
}

// As git writes a name, which patch reads too.
std::string label(const std::string& name) {
  if (name.find_first_of("\"\\\t\n") == std::string::npos) {
    return name.find(' ') == std::string::npos ? name : name + '\t';  // patch otherwise ends the name at the space
  }
  std::string quoted = "\"";
  for (const char c : name) {
    if (c == '"' || c == '\\' || c == '\t' || c == '\n') quoted += '\\';
    quoted += c == '\t' ? 't' : c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

std::string diff_one(Workspace& workspace, const FileChange& change, const fs::path& base) {
  const fs::path folder = workspace.fresh_path("diff");
  write_file(folder / "before", change.before);
  write_file(folder / "after", change.after);
  const std::string name = fs::weakly_canonical(change.path).lexically_relative(base);

  const Finished run = workspace.run({{"diff", "-a", "-u", "--label", label("a/" + name), "--label", label("b/" + name),
                                       folder / "before", folder / "after"},
                                      {{"LC_ALL", "C"}}},
                                     Seconds(60));
  if (run.exit && run.exit->signal == 0 && run.exit->code <= 1) return run.output;
  workspace.require_room(run.output);
  throw std::runtime_error("diff failed: " + run.output);
}

std::size_t count_changed_lines(const std::string& one_files_diff) {
  std::size_t count = 0;
  std::istringstream lines(one_files_diff);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (number > 2 && (line.starts_with('+') || line.starts_with('-'))) ++count;
  }
  return count;
}

// Gives the draft the file's permissions and, where that is allowed, its owner. It also goes to the disk now: after a
// power cut, a renamed file could otherwise be empty.
void settle_like(const fs::path& file, const Draft& draft) {
  struct stat old{};
  const int descriptor = open(draft.path().c_str(), O_WRONLY | O_CLOEXEC);
  const bool is_found = stat(file.c_str(), &old) == 0;
  if (is_found && fchown(descriptor, old.st_uid, old.st_gid) != 0) std::ignore = fchown(descriptor, -1, old.st_gid);
  const bool is_settled = is_found && fchmod(descriptor, old.st_mode) == 0 && fsync(descriptor) == 0;
  if (close(descriptor) != 0 || !is_settled) throw_errno("cannot write beside " + file.string());
}

}  // namespace

Diff make_diff(Workspace& workspace, const std::vector<FileChange>& changes, const fs::path& working_folder) {
  Diff diff{.base = base_for(changes, working_folder)};
  for (const FileChange& change : changes) {
    const std::string text = diff_one(workspace, change, diff.base);
    diff.text += text;
    diff.changed_lines += count_changed_lines(text);
  }
  return diff;
}

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string apply_command(const Diff& diff, const fs::path& file, const fs::path& working_folder) {
  const bool here = diff.base == fs::weakly_canonical(working_folder);
  return "patch " + (here ? "" : "-d " + quoted_for_shell(diff.base) + " ") + "-p1 < " + quoted_for_shell(file);
}

std::optional<fs::path> first_changed(const std::vector<FileChange>& files) {
  for (const FileChange& file : files) {
    if (!fs::is_regular_file(file.path) || read_file(file.path) != file.before) return file.path;
  }
  return std::nullopt;
}

void apply_changes(const std::vector<FileChange>& changes) {
  const auto require_unchanged = [&] {
    if (const std::optional<fs::path> changed = first_changed(changes))
      throw rewriter::InputError(changed->string() + " changed while it was being tuned, so nothing was applied");
  };
  require_unchanged();
  // All new files are written before any is moved into place, so that a full disk changes none. So are copies of the
  // old ones, to put back if a move fails.
  std::deque<Draft> after;
  std::deque<Draft> before;
  for (const FileChange& change : changes) {
    if (change.after == change.before) continue;
    settle_like(change.path, after.emplace_back(fs::canonical(change.path), change.after));
    settle_like(change.path, before.emplace_back(fs::canonical(change.path), change.before));
  }
  require_unchanged();
  std::size_t moved = 0;
  try {
    for (; moved < after.size(); ++moved) after[moved].commit();
  } catch (const std::system_error&) {
    while (moved > 0) before[--moved].commit();
    throw;
  }
}

}  // namespace autotune::tuner

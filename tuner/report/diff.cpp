#include "tuner/report/diff.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <string_view>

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

std::string diff_one(Workspace& workspace, const FileChange& change, const fs::path& base) {
  const fs::path folder = workspace.fresh_path("diff");
  write_file(folder / "before", change.before);
  write_file(folder / "after", change.after);
  std::string name = fs::weakly_canonical(change.path).lexically_relative(base);
  if (name.find(' ') != std::string::npos) name += '\t';  // patch otherwise ends the name at the space

  const Finished run = workspace.run(
      {{"diff", "-a", "-u", "--label", "a/" + name, "--label", "b/" + name, folder / "before", folder / "after"},
       {{"LC_ALL", "C"}}},
      Seconds(60));
  if (!run.exit || run.exit->signal != 0 || run.exit->code > 1) throw std::runtime_error("diff failed: " + run.output);
  return run.output;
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

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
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

std::string apply_command(const Diff& diff, const fs::path& file, const fs::path& working_folder) {
  const bool here = diff.base == fs::weakly_canonical(working_folder);
  return "patch " + (here ? "" : "-d " + quoted_for_shell(diff.base) + " ") + "-p1 < " + quoted_for_shell(file);
}

void apply_changes(const std::vector<FileChange>& changes) {
  for (const FileChange& change : changes) {
    if (!fs::exists(change.path) || read_file(change.path) != change.before) {
      throw rewriter::InputError(change.path.string() + " changed while it was being tuned, so nothing was applied");
    }
  }
  // All new files are written before any is moved into place, so that a full disk changes none.
  const auto staged = [](const FileChange& change) {
    return fs::canonical(change.path).concat(".cuda-autotune-" + std::to_string(getpid()));
  };
  try {
    for (const FileChange& change : changes) {
      write_file(staged(change), change.after);
      fs::permissions(staged(change), fs::status(change.path).permissions());
    }
  } catch (const std::system_error&) {
    for (const FileChange& change : changes) fs::remove(staged(change));
    throw;
  }
  for (const FileChange& change : changes) fs::rename(staged(change), fs::canonical(change.path));
}

}  // namespace autotune::tuner

#include "tuner/measure/diff.h"

#include <algorithm>
#include <sstream>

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

}  // namespace autotune::tuner

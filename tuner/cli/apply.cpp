#include "tuner/cli/apply.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <tuple>

#include "tuner/report/text.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::FileChange;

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

#include "tuner/cli/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

#include "rewriter/diagnostics.h"
#include "tuner/report/output_files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using rewriter::InputError;

namespace {

// It comes last, as the sign that the rest is there.
bool is_report(const fs::path& file) { return file.filename() == kReport || file.filename() == kProjectReport; }

bool has_report(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder / kReport, error) || fs::exists(folder / kProjectReport, error);
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, bool keeps_diffs) : folder_(std::move(folder)) {
  std::error_code error;
  for (fs::path above = folder_; !above.empty() && !fs::exists(above, error) && !error; above = above.parent_path())
    first_made_ = above;
  fs::create_directories(folder_, error);
  if (error) throw InputError(fmt::format("cannot make the folder {}: {}", folder_.string(), error.message()));

  // The kernel drops the lock however the run ends.
  lock_ = open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError(
        fmt::format("another run is writing to {}. Wait for it, or give this one another --out.", folder_.string()));
  }
  fs::remove_all(drafts());
  follows_finished_run_ = has_report(folder_);
  for (const char* name : kResultFiles) {
    if (keeps_diffs && fs::path(name).extension() == ".diff") continue;
    if (follows_finished_run_) fs::remove(folder_ / kEarlier / name);
    set_aside(name);
  }
}

OutputFolder::~OutputFolder() {
  give_up();
  close(lock_);
}

// After runs that failed, the files of the last one that finished are those to keep.
void OutputFolder::set_aside(const std::string& name) {
  replaced_.insert(name);
  if (!fs::exists(folder_ / name)) return;
  const fs::path kept = folder_ / kEarlier / name;
  if (!follows_finished_run_ && fs::exists(kept)) {
    fs::remove_all(folder_ / name);
    return;
  }
  fs::create_directory(folder_ / kEarlier);
  fs::remove_all(kept);
  fs::rename(folder_ / name, kept);
}

void OutputFolder::publish(const std::string& name) {
  set_aside(name);
  fs::rename(drafts() / name, folder_ / name);
}

void OutputFolder::finish(const std::set<std::string>& published_before) {
  const std::set<fs::path> files(fs::directory_iterator(drafts()), {});
  for (const bool wants_report : {false, true}) {
    for (const fs::path& draft : files)
      if (is_report(draft) == wants_report) fs::rename(draft, folder_ / draft.filename());
  }
  replaced_.insert(published_before.begin(), published_before.end());
  for (const std::string& name : replaced_) fs::remove_all(folder_ / kEarlier / name);
  std::error_code not_empty;
  fs::remove(folder_ / kEarlier, not_empty);
}

std::string OutputFolder::give_up() const {
  std::error_code error;
  fs::remove_all(drafts(), error);
  fs::path made = folder_;
  while (!first_made_.empty() && fs::remove(made, error) && made != first_made_) made = made.parent_path();
  if (!has_report(folder_ / kEarlier)) return "";
  return fmt::format("The results of the last run that finished are in {}\n", (folder_ / kEarlier).string());
}

}  // namespace autotune::tuner

#include "tuner/cli/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "rewriter/diagnostics.h"
#include "tuner/cli/inherited_files.h"
#include "tuner/report/output_files.h"

namespace autotune::tuner {

namespace fs = std::filesystem;
using rewriter::InputError;

namespace {

// It comes last, as the sign that the rest is there.
bool is_report(const fs::path& file) { return file.filename() == kReport || file.filename() == kProjectReport; }

std::vector<std::string> measured_diffs() {
  std::vector<std::string> names{kBestDiff, kInPlaceDiff};
  names.insert(names.end(), kPassedOverDiffs.begin(), kPassedOverDiffs.end());
  return names;
}

bool has_report(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder / kReport, error) || fs::exists(folder / kProjectReport, error);
}

// launch.toml, launch.2.toml and so on: all that have been used, and the next.
std::vector<std::string> places_for(const std::string& name, const Ledger& ledger) {
  std::vector<std::string> places{name};
  while (ledger.holds(places.back()) || ledger.lists(places.back())) {
    places.push_back(
        fmt::format("{}.{}{}", fs::path(name).stem().string(), places.size() + 1, fs::path(name).extension().string()));
  }
  return places;
}

bool holds_own(const Ledger& ledger, const std::string& place) {
  return ledger.holds(place) && !ledger.first_foreign(place);
}

// A project that is not complete, or was never merged, has measured diffs too.
Ledger::Standing worth_of(const Ledger& ledger, const std::string& place, const std::string& name) {
  const auto is_measured_diff = [](const fs::path& file, const fs::path& plain_name) {
    return std::ranges::count(measured_diffs(), plain_name.string()) > 0 && !fs::is_empty(file);
  };
  const fs::path path = ledger.folder() / place;
  const bool has_one =
      fs::is_directory(path)
          ? std::ranges::any_of(fs::recursive_directory_iterator(path),
                                [&](const fs::path& file) { return is_measured_diff(file, file.filename()); })
          : is_measured_diff(path, name);
  return std::max(ledger.standing(place), has_one ? Ledger::kMeasured : Ledger::kUnfinished);
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder) : folder_(std::move(folder)), ledger_(folder_) {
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
  ledger_ = Ledger(folder_);  // another run may have finished before the lock was taken
}

OutputFolder::~OutputFolder() {
  give_up();
  close(lock_);
}

void OutputFolder::begin(Diffs diffs, std::vector<std::string> others) {
  diffs_ = diffs;
  adopt_inherited_files(ledger_);
  if (diffs == kMeasuredDiffs) std::ranges::copy(measured_diffs(), std::back_inserter(others));
  if (diffs == kUnmeasuredDiffs) others.emplace_back(kUnmeasuredDiff);
  for (const std::string& name : others) {
    if (const std::optional<fs::path> foreign = ledger_.first_foreign(name)) {
      throw InputError(fmt::format(
          "this run would replace {}, which the tool did not write, or which has been edited since. Move it "
          "away, or give another --out.",
          foreign->string()));
    }
  }
  // variants.cuh stays until it is written again, because the source may include it.
  for (const char* name : {kReport, kProjectReport, kPage, kParameterResults}) set_aside(name);
  if (diffs != kNoDiffs) set_aside(kUnmeasuredDiff);
  if (diffs != kMeasuredDiffs) return;
  for (const std::string& name : measured_diffs()) set_aside(name);
}

fs::path OutputFolder::place_of(const std::string& name) const {
  const std::vector<std::string> places = places_for(name, ledger_);
  return folder_ /
         *std::ranges::find_if(places, [&](const std::string& place) { return !ledger_.first_foreign(place); });
}

bool OutputFolder::is_place_of(const std::string& name, const fs::path& file) const {
  std::error_code missing;
  return std::ranges::any_of(places_for(name, ledger_),
                             [&](const std::string& place) { return fs::equivalent(file, folder_ / place, missing); });
}

void OutputFolder::set_aside(const std::string& name) {
  replaced_.insert(name);
  for (const std::string& place : places_for(name, ledger_))
    if (holds_own(ledger_, place)) set_aside_from(place, name);
}

// Of two that want one place, the one that is worth more stays: so failed runs leave the files of the last one that
// finished. If both are measured, both stay.
void OutputFolder::set_aside_from(const std::string& place, const std::string& name) {
  const Ledger::Standing worth = worth_of(ledger_, place, name);
  Ledger earlier(folder_ / kEarlier);
  for (const std::string& kept : places_for(name, earlier)) {
    if (earlier.holds(kept)) {
      if (earlier.first_foreign(kept)) continue;
      const Ledger::Standing other = worth_of(earlier, kept, name);
      if (other == Ledger::kInherited || std::min(worth, other) == Ledger::kMeasured) continue;
      fs::remove_all(other > worth ? folder_ / place : earlier.folder() / kept);
      if (other > worth) return;
    }
    earlier.take(ledger_, place, kept);
    has_moved_inherited_ |= worth == Ledger::kInherited;
    return;
  }
}

fs::path OutputFolder::publish(const std::string& name) {
  Ledger drafted(drafts());
  drafted.add(name);
  set_aside(name);
  const fs::path place = place_of(name);
  ledger_.take(drafted, name, place.filename());
  published_.insert(place.filename());
  if (place.filename() != name) {
    notes_.push_back(
        fmt::format("{} is yours or has been edited, so this run's is {}", (folder_ / name).string(), place.string()));
  }
  return place;
}

void OutputFolder::finish(bool is_complete, const std::set<std::string>& published_before) {
  if (const fs::path best = folder_ / kBestDiff; diffs_ != kMeasuredDiffs && ledger_.holds(kBestDiff)) {
    fs::remove(drafts() / kBestDiff);
    if (fs::is_regular_file(best) && !fs::is_empty(best))
      notes_.push_back(best.string() + " is not from this run, which timed no variant and left it as it is.");
  }
  const std::set<fs::path> files(fs::directory_iterator(drafts()), {});
  for (const bool wants_report : {false, true}) {
    for (const fs::path& draft : files)
      if (is_report(draft) == wants_report) publish(draft.filename());
  }
  const bool is_measured = diffs_ == kMeasuredDiffs && is_complete;
  published_.insert(published_before.begin(), published_before.end());
  for (const std::string& place : published_) ledger_.raise(place, is_measured ? Ledger::kMeasured : Ledger::kFinished);
  ledger_.save();
  replaced_.insert(published_before.begin(), published_before.end());
  remove_earlier(is_measured ? Ledger::kMeasured : Ledger::kFinished);
}

void OutputFolder::remove_earlier(Ledger::Standing most) {
  const Ledger earlier(folder_ / kEarlier);
  bool is_news = has_moved_inherited_;
  for (const std::string& name : replaced_) {
    for (const std::string& kept : places_for(name, earlier)) {
      if (!holds_own(earlier, kept)) continue;
      if (const Ledger::Standing worth = worth_of(earlier, kept, name); worth > most) {
        is_news |= worth == Ledger::kMeasured;
      } else {
        fs::remove_all(earlier.folder() / kept);
      }
    }
  }
  if (is_news) notes_.push_back("Earlier results are kept in " + earlier.folder().string());
  earlier.remove_if_bare();
}

std::string OutputFolder::give_up() const {
  std::error_code error;
  fs::remove_all(drafts(), error);
  fs::path made = folder_;
  while (!first_made_.empty() && fs::remove(made, error) && made != first_made_) made = made.parent_path();
  if (!has_report(folder_ / kEarlier)) return "";
  return fmt::format("Earlier results are kept in {}\n", (folder_ / kEarlier).string());
}

}  // namespace autotune::tuner

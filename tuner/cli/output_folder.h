// The --out folder, during a run. What an earlier run left there is moved to a folder within it, where it cannot pass
// for this run's, and is removed only when this run has finished with results that are worth as much. New files are
// drafted in another, and moved into place.
//
// A file that the tool did not write, or that was edited since, is never touched. A report or a launch whose name is
// taken gets a number, as in launch.2.toml. For the rest that would be unsafe, since builds and scripts would go on to
// read the wrong file, so the run is refused.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "tuner/system/ledger.h"

namespace autotune::tuner {

class OutputFolder {
 public:
  static constexpr const char* kEarlier = "earlier-results";

  enum Diffs { kMeasuredDiffs, kUnmeasuredDiffs, kNoDiffs };

  // Makes it if need be. Throws rewriter::InputError if that fails, or another run is using it.
  explicit OutputFolder(std::filesystem::path folder);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return folder_; }
  std::filesystem::path drafts() const { return folder_ / ".cuda-autotune-drafts"; }

  // Sets the earlier reports aside, and the diffs that this run's replace. Throws rewriter::InputError, with nothing
  // moved, if a file of the user's is in the way of a diff or of one of the `others` that the run will write.
  void begin(Diffs diffs, std::vector<std::string> others = {});

  // Where a draft of this name goes.
  std::filesystem::path place_of(const std::string& name) const;
  // Whether `file` has that name here, with or without a number.
  bool is_place_of(const std::string& name, const std::filesystem::path& file) const;

  // Moves a file or a folder of the tool's, if it is there, to the earlier results.
  void set_aside(const std::string& name);

  // Moves a file or a folder from drafts() into place, which it gives.
  std::filesystem::path publish(const std::string& name);

  // Publishes all drafts, and removes the earlier results. Those include what `published_before` replaced, in a run
  // that this one completes. Measured ones are removed only by a run that has measured all that it set out to.
  void finish(bool is_complete, const std::set<std::string>& published_before = {});

  // For the user, after finish(): what is not where one would look for it.
  const std::vector<std::string>& notes() const { return notes_; }

  // For a run that will not finish: removes the drafts, and says where the earlier results are, if there are any.
  std::string give_up() const;

 private:
  void set_aside_from(const std::string& place, const std::string& name);
  void remove_earlier(Ledger::Standing most);

  std::filesystem::path folder_;
  std::filesystem::path first_made_;  // of the folder and those above it; empty if it was there
  int lock_ = -1;
  Ledger ledger_;
  Diffs diffs_ = kNoDiffs;
  bool has_moved_inherited_ = false;
  std::set<std::string> replaced_;   // by their plain names
  std::set<std::string> published_;  // by their places
  std::vector<std::string> notes_;
};

}  // namespace autotune::tuner

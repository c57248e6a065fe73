// The --out folder, during a run. What an earlier run left there is moved to a folder within it, where it cannot pass
// for this run's, and is removed only when this run has finished. New files are drafted in another, and moved into
// place.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace autotune::tuner {

class OutputFolder {
 public:
  static constexpr const char* kEarlier = "earlier-results";

  // Makes it if need be. Throws rewriter::InputError if that fails, or another run is using it. A run that
  // `keeps_diffs` writes none, and leaves those of an earlier run in place.
  explicit OutputFolder(std::filesystem::path folder, bool keeps_diffs = false);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return folder_; }
  std::filesystem::path drafts() const { return folder_ / ".cuda-autotune-drafts"; }

  // Moves a file or a folder, if it is there, to the earlier results.
  void set_aside(const std::string& name);

  // Moves a file or a folder from drafts() into place.
  void publish(const std::string& name);

  // Publishes all drafts, and removes the earlier results. Those include what `published_before` replaced, in a run
  // that this one completes.
  void finish(const std::set<std::string>& published_before = {});

  // For a run that will not finish: removes the drafts, and says where the earlier results are, if there are any.
  std::string give_up() const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path first_made_;  // of the folder and those above it; empty if it was there
  int lock_ = -1;
  bool follows_finished_run_ = false;
  std::set<std::string> replaced_;
};

}  // namespace autotune::tuner

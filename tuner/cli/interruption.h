// Ctrl-C, SIGTERM and SIGHUP. Clang cannot be asked to stop, so the run is not unwound: a thread of this object's ends
// the children, clears up, says how far the run had come, and lets the signal end the process.
#pragma once

#include <functional>
#include <mutex>
#include <ostream>
#include <string>
#include <thread>

#include "tuner/search/search.h"
#include "tuner/system/descendants.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

struct Finalist;

// One at a time. Once a signal has come, every method blocks for good, and so does the destructor: the run must not act
// on the failures that it sees as its children are killed.
class Interruption {
 public:
  // A child that is a run of this tool must be asked first, because it has scratch files of its own to remove.
  enum Children { kKill, kAskFirst };

  // `clear_up` runs once the children are gone. It gives the last words, on what became of the output files.
  Interruption(Workspace& workspace, const Descendants& descendants, std::ostream& out,
               std::function<std::string()> clear_up, Children children = kKill);
  ~Interruption();

  // What to report. Only the finals confirm a speed-up.
  void after_screening(const SearchResult& so_far);
  void after_finals(const Finalist* winner);

  // For a short step that must be done wholly or not at all.
  [[nodiscard]] std::unique_lock<std::mutex> hold_off() { return std::unique_lock(mutex_); }
  // The same, for one after which `standing` is all there is to report.
  void finish_with(const std::function<void()>& step, std::string standing);

 private:
  void stop(int signal);

  Workspace& workspace_;
  const Descendants& descendants_;
  std::ostream& out_;
  std::function<std::string()> clear_up_;
  Children children_;
  std::mutex mutex_;
  std::string standing_ = "No variant had been tried yet.";
  std::thread watcher_;
};

}  // namespace autotune::tuner

// What each command that works for a while has: scratch space, children, the terminal, and an orderly end.
#pragma once

#include <functional>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include <atomic>
#include "rewriter/rewriter.h"
#include "tuner/cli/interruption.h"
#include "tuner/cli/output_folder.h"

namespace autotune::tuner {

class Session {
 public:
  // `folder` is null for a command that writes no results of its own. `clear_up` runs after a signal.
  Session(
      OutputFolder* folder, std::ostream& terminal, Interruption::Children children = Interruption::kKill,
      std::function<void()> clear_up = [] {});

  ~Session() { clear_progress(); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  void say(const std::string& line);
  // On a terminal the next line takes its place. Elsewhere it is said, if it `is_stage`.
  void show_progress(const std::string& line, bool is_stage);
  void clear_progress();

  // Publishes what `write` drafts, as OutputFolder::finish(). On a full disk the terminal is the only place for `diff`.
  void deliver(const std::function<void()>& write, const std::string& diff, bool is_complete,
               const std::set<std::string>& published_before = {});

  void apply(const std::vector<rewriter::FileChange>& changes, const std::string& done = "Applied the diff.");

  OutputFolder* const outputs;
  std::ostream& out;
  Workspace workspace;
  Descendants descendants;
  Interruption interruption;

 private:
  std::atomic<bool> shows_progress_ = false;
};

// Gives what `steps` does. If that throws, says where the earlier results are.
int guarding(OutputFolder& outputs, std::ostream& out, const std::function<int()>& steps);

}  // namespace autotune::tuner

// What each command that works for a while has: scratch space, children, the terminal, and an orderly end.
#pragma once

#include <functional>
#include <ostream>
#include <set>
#include <string>
#include <vector>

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

  void say(const std::string& line);

  // Publishes what `write` drafts, as OutputFolder::finish(). On a full disk the terminal is the only place for `diff`.
  void deliver(const std::function<void()>& write, const std::string& diff, bool is_complete,
               const std::set<std::string>& published_before = {});

  void apply(const std::vector<rewriter::FileChange>& changes);

  OutputFolder* const outputs;
  std::ostream& out;
  Workspace workspace;
  Descendants descendants;
  Interruption interruption;
};

// Gives what `steps` does. If that throws, says where the earlier results are.
int guarding(OutputFolder& outputs, std::ostream& out, const std::function<int()>& steps);

}  // namespace autotune::tuner

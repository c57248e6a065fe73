// One run of the user's program with the capture library in it. A program that is ended partway can leave its files
// empty or torn, so it runs to its end, with all that it starts, unless the user has said otherwise.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "tuner/system/workspace.h"

namespace autotune::tuner {

struct Program {
  std::vector<std::string> command;
  std::optional<Seconds> limit;  // --watch
  std::function<void(const std::string&)> say = [](const std::string&) {};
  std::filesystem::path folder;                    // if it is not to run in the working folder
  std::map<std::string, std::string> environment;  // on top of the tool's own
};

struct ProgramEnd {
  enum Cause { kByItself, kCtrlC, kWatch };

  Cause cause = kByItself;
  Exit exit;
  Seconds limit{};  // that ended it

  bool has_failed() const { return cause == kByItself && !exit.succeeded(); }

  // For the user, if the tool ended it.
  std::string warning() const { return "The program " + describe() + ", so its own output may be incomplete."; }

  // Such as "exited with status 3" or "was ended by Ctrl-C".
  std::string describe() const;
};

struct WatchedRun {
  std::filesystem::path folder;  // holds the library's request, and takes the program's output

  // Once the tool has nothing more to record, a sentence that says so.
  std::function<std::string()> progress = [] { return std::string(); };

  // How the first run ended, if this one repeats it to record later launches.
  std::optional<ProgramEnd> first;

  // For the capture library, between kEndingSoonFile and the signal that ends the program.
  Seconds time_to_flush{};

  bool runs_tuned_kernels = false;  // which the source has already, in place of their originals
};

// Throws std::system_error if it cannot start.
ProgramEnd run_watched(Workspace& workspace, const Program& program, const WatchedRun& run);

// `story`, and then the end of what the program has printed, if anything.
std::string with_output(const std::string& story, const std::filesystem::path& folder);

}  // namespace autotune::tuner

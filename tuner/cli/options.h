#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rewriter/source_options.h"
#include "tuner/launch/spec.h"
#include "tuner/measure/flags.h"
#include "tuner/search/search.h"

namespace autotune::tuner {

struct Options {
  enum class Action { kTune, kList, kHelp, kVersion };

  Action action = Action::kTune;
  rewriter::SourceOptions source;  // without the toolkit's and Clang's folders
  ExtraFlags extra_flags;
  std::vector<std::string> ignored_flags;  // of compile_commands.json, that could matter
  std::optional<std::string> arch;
  std::string entry;
  std::filesystem::path out;
  LaunchFlags launch;
  std::vector<std::string> program;  // to capture from, with its arguments
  SearchLimits limits;
  bool explain = false;
  bool no_gpu = false;
  bool apply = false;
  bool sanitize = false;
  bool warm_l2 = false;
  std::optional<double> fail_if_faster;  // in percent
  bool no_cache = false;
  // Each option that can change a result, as it was typed. The cache goes by this, so it cannot miss a new one.
  std::map<std::string, std::vector<std::string>> typed;
};

// `words` leave out the program's name. Throws rewriter::InputError.
Options parse_options(const std::vector<std::string>& words);

std::string usage();

}  // namespace autotune::tuner

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <set>
#include "rewriter/source_options.h"
#include "rewriter/tunings.h"
#include "tuner/launch/spec/spec.h"
#include "tuner/measure/flags.h"
#include "tuner/parameters/parameter.h"
#include "tuner/search/search.h"

namespace autotune::tuner {

struct BuildFlags;

using TypedOptions = std::map<std::string, std::vector<std::string>>;

struct ProjectOptions {
  std::filesystem::path build;  // -p, as an absolute path
  std::string build_command;
  double least_percent = 1;
  std::size_t at_once = 0;  // 0 leaves it to the number of cores
  bool slurm = false;
  std::size_t task = 0;  // from 1
};

struct Options {
  enum class Action {
    kTune,
    kTuneProject,
    kTask,
    kMerge,
    kCheck,
    kRefresh,
    kRevert,
    kList,
    kDescribe,
    kHelp,
    kVersion
  };

  Action action = Action::kTune;
  rewriter::SourceOptions source;  // without the toolkit's and Clang's folders
  ExtraFlags extra_flags;
  std::vector<std::string> ignored_flags;  // of compile_commands.json, that could matter
  std::optional<std::string> arch;
  std::string entry;
  std::filesystem::path out;
  bool has_own_out = false;  // it was given
  LaunchFlags launch;
  std::vector<std::string> program;  // to capture from, with its arguments
  std::optional<Seconds> watch;
  SearchLimits limits;
  std::vector<Parameter> parameters;  // to search
  std::vector<Parameter> settings;    // the values that a project's search chose, for its tasks
  bool explain = false;
  bool exports = false;
  bool no_gpu = false;
  bool apply = false;
  bool is_refresh = false;  // so that `apply` takes an unmeasured diff too
  bool verbose = false;
  rewriter::HandEdits hand_edits = rewriter::HandEdits::kRefuse;
  bool sanitize = false;
  std::optional<bool> warm_l2;           // nothing for as it is in the program
  std::optional<double> fail_if_faster;  // in percent
  std::optional<double> least_gain;
  bool no_cache = false;
  std::optional<unsigned> device;
  ProjectOptions project;
  // Each option that can change a result, as it was typed. The cache goes by this, so it cannot miss a new one.
  TypedOptions typed;
};

// `words` leave out the program's name. Throws rewriter::InputError.
Options parse_options(const std::vector<std::string>& words);

std::string usage();

// The command line's own flags go on top of the build's.
void add_typed_flags(BuildFlags& flags, const TypedOptions& typed);

// The options again as words, with absolute folders, and without those named in `left_out`.
std::vector<std::string> words_of(const TypedOptions& typed, const std::set<std::string>& left_out);

// `ns::Scan<int, 512>` becomes `ns_Scan_int_512`.
std::string folder_name(const std::string& entry);

}  // namespace autotune::tuner

#include "tuner/options/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <cmath>
#include <regex>
#include <sstream>

#include <array>
#include "rewriter/boundary.h"
#include "tuner/source/compile_commands.h"

namespace autotune::tuner {
namespace {

namespace po = boost::program_options;
using rewriter::InputError;
using Words = std::vector<std::string>;

po::options_description visible_options() {
  const auto text = [](const char* name) { return po::value<std::string>()->value_name(name); };
  const auto texts = [](const char* name) { return po::value<Words>()->value_name(name); };
  po::options_description options("Options", 110);
  po::options_description_easy_init add = options.add_options();
  add("entry", text("NAME"), "the kernel: plain, qualified or 'Scan<int,512>'");
  add("list", "list the file's kernels");
  add("describe", "print the kernel's parameters as JSON");
  add("out", text("DIR"), "where the diff and the report go (default autotune/NAME or autotune/all)");
  add("launch", text("FILE"), "take the launch from a TOML spec or a saved capture");
  add("watch", po::value<double>()->value_name("SECONDS"), "end the program after this long (default: let it finish)");
  add("grid", text("X[,Y[,Z]]"), "the launch's grid");
  add("block", text("X[,Y[,Z]]"), "its block");
  add("shared-bytes", text("N"), "its dynamic shared memory");
  add("arg", texts("NAME=VALUE"), "an argument or a symbol: n=1024, or 'x={count=1024,random=[0,1]}'");
  add(",I", texts("DIR"), "add an include folder");
  add(",D", texts("NAME[=VALUE]"), "define a macro");
  add("std", text("c++NN"), "the C++ standard (default c++17)");
  add("use_fast_math", "as nvcc takes it");
  add(",p", text("BUILD_DIR"), "take the file's flags from compile_commands.json there");
  add("build", text("COMMAND"), "with --all: build a copy with this command, and measure the patched program");
  add("param", texts("NAME=A,B,C"), "also search these values of a macro, a constant or a default template argument");
  add("only", text("LIST"), "use only these rewrites, separated by commas");
  add("skip", text("LIST"), "leave out these rewrites");
  add("reorder", "allow sums and products of floats in another order, if they are no less accurate");
  add("keep-launch", "write only in-place diffs, which leave launch sites alone");
  add("recipe", text("TEXT"), "try exactly this variant, such as 'pad(tile,1)'");
  add("budget", po::value<double>()->value_name("SECONDS"), "the longest search time (default 15)");
  add("l2", text("cold|warm"), "the L2 cache at the start of each timed run (default: as in your program, or cold)");
  add("sanitize", "run the original and the finalists under compute-sanitizer");
  add("explain", "only diagnose: which lines are slow, why, and what to fix first");
  add("no-gpu", "analyse, rewrite and compile, but run nothing");
  add("device", text("N"), "use this one of the visible GPUs, counted from 0");
  add("arch", text("sm_NN"), "what to compile for (default the GPU's own, or else sm_90)");
  add("apply", "patch the source with the winner");
  add("export", "also write the tuned kernel and its launch rule, for a host that compiles kernels itself");
  add("min-gain", text("FACTOR"), "the least speed-up worth a diff (default 1.02 to 1.10 and more, by its size)");
  add("check", "exit with 3 if a tuned copy or a variants.cuh is out of date");
  add("refresh", "apply the recorded recipes to the source as it is now");
  add("revert", "take the tuning out of the source");
  add("discard-edits", "replace or remove a tuned copy even if it has been edited");
  add("verbose", "print all findings, variants and refusals, and the whole diff");
  add("no-cache", "build and measure afresh, and store nothing");
  add("fail-if-faster", po::value<double>()->value_name("PERCENT"), "exit with 3 if the winner is this much faster");
  add("all", "tune all kernels of a build, or of a Python program's extensions, and write one diff");
  add("min-share", po::value<double>()->value_name("PERCENT"),
      "pass over kernels with less of the GPU time (default 1)");
  add("at-once", text("N"), "tune this many kernels side by side (default 2 to 4 with 8 cores, else 1)");
  add("slurm", "only capture, and write a job array with a task for each kernel");
  add("task", text("N"), "run one of the tasks in --out");
  add("merge", "write one diff from the tasks in --out");
  add("help,h", "show this text");
  add("version", "show the versions of the tool, Clang, NVRTC and the driver");
  return options;
}

// Takes a flag of nvcc's, or a library's file, from the front of `words`. One that the tool has too becomes the tool's.
std::vector<po::option> take_nvcc_words(Words& words) {
  static const std::regex kOwn(R"(-[ID].*|--(std|arch|use_fast_math|verbose)(=.*)?)");
  static const std::regex kShared(R"(-(std)=(.*)|-(arch)=(sm_.*)|-(use_fast_math)())");
  static const std::regex kLibrary(R"([^-].*\.(a|o|so(\.[0-9]+)*))");
  const auto take = [&](std::size_t count, const std::string& name, const Words& values) {
    po::option option(name, values);
    option.original_tokens.assign(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(count));
    words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(count));
    return std::vector{option};
  };
  const std::string word = words.front();
  if (std::smatch parts; std::regex_match(word, parts, kShared)) {
    const int name = parts[1].matched ? 1 : parts[3].matched ? 3 : 5;
    return take(1, parts[name], name == 5 ? Words() : Words{parts[name + 1]});
  }
  if (word == "-pthread") return take(1, "nvcc", {"-Xcompiler=-pthread"});  // and not -p with a folder
  if (std::regex_match(word, kLibrary)) return take(1, "link-input", {word});
  const std::size_t count = std::regex_match(word, kOwn) ? 0 : nvcc_flag_words(word);
  if (count == 0) return {};
  if (count > words.size()) throw InputError(fmt::format("nvcc's flag {} has no value", word));
  if (count == 1) return take(1, "nvcc", {word});
  // As one word, so that the value is never taken for anything else.
  const std::string joined = word + '=' + words[1];
  words.erase(words.begin());
  words.front() = joined;
  return take_nvcc_words(words);
}

po::variables_map read_words(const Words& words, TypedOptions& typed) {
  po::options_description all = visible_options();
  all.add_options()("file", po::value<Words>())("nvcc", po::value<Words>())("link-input", po::value<Words>())(
      "set", po::value<Words>());
  po::positional_options_description positional;
  positional.add("file", -1);
  po::variables_map values;
  try {
    const po::parsed_options parsed =
        po::command_line_parser(words)
            .options(all)
            .positional(positional)
            .extra_style_parser(take_nvcc_words)
            .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
            .run();
    po::store(parsed, values);
    for (const po::option& option : parsed.options)
      std::ranges::copy(option.value, std::back_inserter(typed[option.string_key]));
  } catch (const po::error& error) {
    throw InputError(std::string(error.what()) + "; --help lists the options");
  }
  for (const char* harmless : {"out", "apply", "device", "verbose"}) typed.erase(harmless);
  return values;
}

template <class T>
std::optional<T> value_of(const po::variables_map& values, const char* name) {
  return values.contains(name) ? std::optional(values[name].as<T>()) : std::nullopt;
}

std::optional<std::string> matching(const po::variables_map& values, const char* name, const char* pattern,
                                    const char* expected) {
  std::optional<std::string> value = value_of<std::string>(values, name);
  if (value && !std::regex_match(*value, std::regex(pattern))) {
    throw InputError(fmt::format("--{} takes {}, not '{}'", name, expected, *value));
  }
  return value;
}

std::optional<Seconds> seconds_in(const po::variables_map& values, const char* name) {
  const std::optional<double> seconds = value_of<double>(values, name);
  if (!seconds) return std::nullopt;
  if (!std::isfinite(*seconds) || *seconds <= 0)
    throw InputError(fmt::format("--{} takes a number of seconds above 0", name));
  return Seconds(*seconds);
}

std::set<std::string> rewrites_in(const std::string& list) {
  const Words known = rewriter::rewrite_names();
  std::set<std::string> names;
  std::istringstream stream(list + ',');
  for (std::string name; std::getline(stream, name, ',');) {
    if (std::ranges::find(known, name) == known.end()) {
      throw InputError(fmt::format("there is no rewrite '{}'; the rewrites are {}", name, fmt::join(known, ", ")));
    }
    names.insert(name);
  }
  return names;
}

SearchLimits limits_from(const po::variables_map& values) {
  SearchLimits limits{.keep_launch = values.contains("keep-launch"), .may_reorder = values.contains("reorder")};
  const auto require_allowed = [&](const std::string& name) {
    if (!limits.may_reorder && rewriter::reordering_rewrites().contains(name))
      throw InputError(name + " changes the order of sums of floats, so it needs --reorder");
  };
  if (const auto skip = value_of<std::string>(values, "skip")) limits.excluded = rewrites_in(*skip);
  for (const std::string_view step : {rewriter::kBoundaryStep, rewriter::kUpperBoundaryStep}) {
    if (limits.excluded.contains(std::string(step)))
      throw InputError(
          fmt::format("--skip cannot leave out {}, which keeps a variant from launches that it would slow "
                      "down. A --recipe with at-least(all-threads,0) has no such limit",
                      step));
  }
  if (const auto only = value_of<std::string>(values, "only")) {
    const std::set<std::string> kept = rewrites_in(*only);
    std::ranges::for_each(kept, require_allowed);
    for (const std::string& name : rewriter::rewrite_names()) {
      if (!kept.contains(name)) limits.excluded.insert(name);
    }
  }
  if (const auto recipe = value_of<std::string>(values, "recipe")) {
    if (values.contains("only") || values.contains("skip")) {
      throw InputError("--recipe names the whole variant, so it does not go with --only or --skip");
    }
    limits.recipe = rewriter::parse_recipe(*recipe);
    for (const rewriter::Step& step : *limits.recipe) require_allowed(step.rewrite);
  }
  limits.budget = seconds_in(values, "budget").value_or(limits.budget);
  return limits;
}

BuildFlags flags_from(const po::variables_map& values, const TypedOptions& typed) {
  const Words files = value_of<Words>(values, "file").value_or(Words());
  if (files.empty())
    throw InputError("name a CUDA file to tune, or a build with --all and --build or -p; --help shows how");
  if (files.size() > 1) throw InputError(fmt::format("name one file, not {}", fmt::join(files, " and ")));
  const auto build_folder = value_of<std::string>(values, "-p");
  BuildFlags flags = build_folder ? read_compile_commands(*build_folder, files.front()) : flags_of_environment();
  flags.source.file = files.front();
  add_typed_flags(flags, typed);
  return flags;
}

LaunchFlags launch_from(const po::variables_map& values) {
  return {value_of<std::string>(values, "launch"), value_of<std::string>(values, "grid"),
          value_of<std::string>(values, "block"), value_of<std::string>(values, "shared-bytes"),
          value_of<Words>(values, "arg").value_or(Words())};
}

std::string spelling_of(const std::string& name) {
  if (name == "nvcc" || name == "link-input") return name == "nvcc" ? "nvcc's flags" : "a library";
  return name == "file" ? "a FILE" : name.starts_with('-') ? name : "--" + name;
}

constexpr std::array<std::pair<const char*, Options::Action>, 3> kUpkeep{
    {{"check", Options::Action::kCheck}, {"refresh", Options::Action::kRefresh}, {"revert", Options::Action::kRevert}}};

std::optional<double> least_gain_in(const po::variables_map& values) {
  const auto text =
      matching(values, "min-gain", R"([1-9][0-9]{0,3}(\.[0-9]+)?x?)", "a factor of 1 or more, such as 1.05");
  return text ? std::optional(std::stod(*text)) : std::nullopt;
}

std::optional<bool> warm_l2_from(const po::variables_map& values) {
  const std::optional<std::string> state = matching(values, "l2", "cold|warm", "cold or warm");
  return state ? std::optional(state == "warm") : std::nullopt;
}

// Throws for an option that does not go with it.
Options::Action action_from(const po::variables_map& values, bool has_program) {
  const auto allow_only = [&](const char* action, const std::set<std::string>& others) {
    for (const auto& [name, value] : values) {
      if (name != action && !others.contains(name))
        throw InputError(
            fmt::format("--{} does as --all planned, so it does not go with {}", action, spelling_of(name)));
    }
    if (has_program) throw InputError(fmt::format("--{} runs no program: --all has captured the launches", action));
  };
  if (values.contains("task")) {
    allow_only("task", {"out", "device", "verbose"});
    return Options::Action::kTask;
  }
  if (values.contains("merge")) {
    allow_only("merge", {"out", "apply", "fail-if-faster", "verbose"});
    return Options::Action::kMerge;
  }
  for (const auto& [flag, action] : kUpkeep) {
    if (!values.contains(flag)) continue;
    std::set<std::string> allowed{flag, "file", "entry", "-p", "-I", "-D", "std", "use_fast_math", "verbose"};
    if (values.contains("file")) allowed.insert({"nvcc", "link-input"});
    if (action != Options::Action::kCheck) allowed.insert("discard-edits");
    if (action != Options::Action::kRevert) allowed.insert({"out", "no-gpu"});
    if (action == Options::Action::kRefresh)
      allowed.insert(
          {"launch", "watch", "grid", "block", "shared-bytes", "arg", "l2", "sanitize", "device", "arch", "no-cache"});
    for (const auto& [name, value] : values)
      if (!allowed.contains(name)) throw InputError(fmt::format("--{} does not go with {}", flag, spelling_of(name)));
    if (has_program && action != Options::Action::kRefresh) throw InputError(fmt::format("--{} runs no program", flag));
    return action;
  }
  if (!values.contains("all")) {
    for (const char* name : {"min-share", "at-once", "slurm", "build"})
      if (values.contains(name)) throw InputError(fmt::format("--{} goes only with --all", name));
    if (values.contains("list")) return Options::Action::kList;
    return values.contains("describe") ? Options::Action::kDescribe : Options::Action::kTune;
  }
  if (!values.contains("-p") && !values.contains("build") && (!has_program || values.contains("no-gpu"))) {
    throw InputError(
        "--all needs the build: add -p BUILD_DIR for its compile_commands.json, or --build COMMAND. Only a Python "
        "program's extensions are found without, by a run of -- PROGRAM on the GPU");
  }
  for (const char* name : {"file", "entry", "list", "describe", "export", "recipe", "explain", "grid", "block",
                           "shared-bytes", "arg", "nvcc", "link-input"}) {
    if (values.contains(name))
      throw InputError(
          fmt::format("--all is for every kernel of the build, so it does not go with {}", spelling_of(name)));
  }
  for (const char* name : {"apply", "fail-if-faster"}) {
    if (values.contains("slurm") && values.contains(name))
      throw InputError(fmt::format("--slurm tunes nothing yet: give --{} to --merge, once the tasks have run", name));
  }
  return Options::Action::kTuneProject;
}

ProjectOptions project_from(const po::variables_map& values) {
  ProjectOptions project{.slurm = values.contains("slurm")};
  if (const auto build = value_of<std::string>(values, "-p")) project.build = std::filesystem::current_path() / *build;
  project.build_command = value_of<std::string>(values, "build").value_or("");
  if (values.contains("build") && project.build_command.find_first_not_of(" \t") == std::string::npos)
    throw InputError("--build takes the command that builds your program, such as 'make -j'");
  project.least_percent = value_of<double>(values, "min-share").value_or(project.least_percent);
  if (!(project.least_percent >= 0 && project.least_percent <= 100))
    throw InputError("--min-share takes a percentage from 0 to 100");
  project.at_once = std::stoul(matching(values, "at-once", "[1-9][0-9]?", "a number from 1 to 99").value_or("0"));
  project.task = std::stoul(matching(values, "task", "[1-9][0-9]{0,8}", "a task's number, from 1").value_or("0"));
  return project;
}

void require_rebuildable(const Options& options) {
  if (options.launch.any() || options.watch)
    throw InputError(
        "--param runs each build of the program to its end, so it does not go with a given launch or --watch");
  if (options.project.build_command.empty() && (!options.program.empty() || !options.project.build.empty())) {
    throw InputError(
        "--param must rebuild the program. Give it a FILE with main() and no PROGRAM, or --all --build COMMAND");
  }
}

}  // namespace

Options parse_options(const Words& words) {
  const auto dashes = std::ranges::find(words, "--");
  TypedOptions typed;
  const po::variables_map values = read_words({words.begin(), dashes}, typed);
  if (values.contains("help")) return {.action = Options::Action::kHelp};
  if (values.contains("version")) return {.action = Options::Action::kVersion};

  const Options::Action action = action_from(values, dashes != words.end());
  const bool is_upkeep = std::ranges::count(kUpkeep, action, [](const auto& each) { return each.second; }) > 0;
  const bool is_for_file = action == Options::Action::kTune || action == Options::Action::kList ||
                           action == Options::Action::kDescribe ||
                           (is_upkeep && (values.contains("file") || !values.contains("-p")));
  matching(values, "std", R"(c\+\+(11|14|17|20))", "c++11, c++14, c++17 or c++20");
  const BuildFlags flags = is_for_file ? flags_from(values, typed) : BuildFlags();
  Options options{
      .action = action,
      .source = flags.source,
      .extra_flags = flags.extra,
      .ignored_flags = flags.ignored,
      .arch = matching(values, "arch", "sm_[0-9]{2,3}[af]?", "an architecture such as sm_90"),
      .entry = value_of<std::string>(values, "entry").value_or(""),
      .has_own_out = values.contains("out"),
      .launch = launch_from(values),
      .watch = seconds_in(values, "watch"),
      .limits = limits_from(values),
      .parameters = parse_parameters(value_of<Words>(values, "param").value_or(Words())),
      .settings = parse_parameters(value_of<Words>(values, "set").value_or(Words())),
      .explain = values.contains("explain"),
      .exports = values.contains("export"),
      .no_gpu = values.contains("no-gpu"),
      .apply = values.contains("apply"),
      .verbose = values.contains("verbose"),
      .hand_edits = values.contains("discard-edits") ? rewriter::HandEdits::kDiscard : rewriter::HandEdits::kRefuse,
      .sanitize = values.contains("sanitize"),
      .warm_l2 = warm_l2_from(values),
      .least_gain = least_gain_in(values),
      .no_cache = values.contains("no-cache"),
      .project = project_from(values),
      .typed = typed};
  options.out =
      value_of<std::string>(values, "out").value_or("autotune/" + (is_for_file ? folder_name(options.entry) : "all"));
  if ((action == Options::Action::kTune || action == Options::Action::kDescribe) && options.entry.empty()) {
    throw InputError("name the kernel with --entry NAME; --list shows the file's kernels");
  }
  if (dashes != words.end()) {
    options.program.assign(dashes + 1, words.end());
    if (options.program.empty()) throw InputError("name the program to capture from after --");
    if (options.launch.any()) throw InputError("give the launch in one way: by a program after --, or by a spec");
  }
  options.fail_if_faster = value_of<double>(values, "fail-if-faster");
  if (const auto percent = options.fail_if_faster) {
    if (!std::isfinite(*percent) || *percent < 0) throw InputError("--fail-if-faster takes a percentage of 0 or more");
    if (options.no_gpu || options.explain)
      throw InputError("--fail-if-faster needs timed variants, so it does not go with --no-gpu or --explain");
  }
  if (const auto device = matching(values, "device", "[0-9]{1,9}", "a GPU's number, from 0")) {
    if (options.no_gpu) throw InputError("--device picks a GPU, so it does not go with --no-gpu");
    options.device = std::stoul(*device);
  }
  if (options.sanitize && options.no_gpu) throw InputError("--sanitize runs kernels, so it does not go with --no-gpu");
  for (const char* name : {"apply", "recipe", "only", "skip", "reorder", "keep-launch", "budget", "sanitize",
                           "min-gain", "param", "export"}) {
    if (options.explain && values.contains(name))
      throw InputError(fmt::format("--explain tries no variant, so it does not go with --{}", name));
  }
  if (!options.parameters.empty()) require_rebuildable(options);
  if (options.apply && options.no_gpu) {
    throw InputError("--apply takes only a measured winner, so it does not go with --no-gpu");
  }
  return options;
}

std::string usage() {
  std::ostringstream text;
  text << "Usage: cuda-autotune FILE --entry NAME [options] [-- PROGRAM ARGS...]\n"
          "       cuda-autotune FILE --list\n"
          "       cuda-autotune --all --build COMMAND [options] -- PROGRAM ARGS...\n"
          "       cuda-autotune --all [options] -- python SCRIPT ARGS...\n"
          "       cuda-autotune -p BUILD_DIR --all [--slurm] [options] -- PROGRAM ARGS...\n"
          "       cuda-autotune FILE|-p BUILD_DIR --check|--refresh|--revert [--entry NAME]\n"
          "       cuda-autotune --task N [--out DIR]\n"
          "       cuda-autotune --merge [--out DIR]\n\n"
          "Verifies and times rewrites of the kernel, and writes the fastest as a diff. The launch comes from PROGRAM\n"
          "or a spec. With neither, FILE is built and run if it has main(), and otherwise a launch is inferred.\n"
          "With a FILE, nvcc's own flags are taken too, such as -O3, -Xptxas and -lcublas.\n\n"
       << visible_options() << fmt::format("\nRewrites: {}\n", fmt::join(rewriter::rewrite_names(), ", "));
  return text.str();
}

void add_typed_flags(BuildFlags& flags, const TypedOptions& typed) {
  const auto values = [&](const char* name) { return typed.contains(name) ? typed.at(name) : Words(); };
  if (typed.contains("nvcc")) add_nvcc_flags(values("nvcc"), flags);
  for (const std::string& library : values("link-input")) {
    if (!std::filesystem::is_regular_file(library)) throw InputError("there is no library " + library);
    flags.extra.libraries.push_back(std::filesystem::absolute(library));
  }
  rewriter::SourceOptions& source = flags.source;
  const Words folders = values("-I");
  source.include_dirs.insert(source.include_dirs.begin(), folders.begin(), folders.end());
  for (const std::string& define : values("-D")) flags.define(define);
  for (const std::string& standard : values("std")) source.standard = standard;
  if (typed.contains("use_fast_math")) source.use_fast_math = true;
  if (typed.contains("arch")) source.targets.clear();
}

Words words_of(const TypedOptions& typed, const std::set<std::string>& left_out) {
  Words words;
  for (const auto& [name, values] : typed) {
    if (left_out.contains(name)) continue;
    if (values.empty()) words.push_back("--" + name);
    for (const std::string& value : values) {
      const bool is_path = name == "-I" || name == "-p";
      words.push_back(is_path                 ? name + std::filesystem::absolute(value).string()
                      : name.starts_with('-') ? name + value
                                              : fmt::format("--{}={}", name, value));
    }
  }
  return words;
}

std::string folder_name(const std::string& entry) {
  std::string name = std::regex_replace(entry, std::regex(R"([:<>,()*&/. ]+)"), "_");
  if (name.ends_with('_') && !entry.ends_with('_')) name.pop_back();
  return name;
}

}  // namespace autotune::tuner

#include "tests/fuzz/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "tests/fuzz/program_text.h"
#include "tests/support/execute.h"

namespace autotune::fuzz {
namespace {

constexpr std::size_t kLongestLog = 900;

// Each with the notes that follow it.
std::vector<std::string> errors_in(const std::string& log) {
  std::vector<std::string> errors;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("error: ") != std::string::npos) errors.emplace_back();
    // All units' macros have the same names, and a note on one can point into any of them.
    if (!errors.empty() && line.find("expanded from macro") == std::string::npos) errors.back() += line + "\n";
  }
  return errors;
}

// Gives each error to the settings that it keeps from running.
void blame_compile_errors(const std::string& log, const std::vector<Setting>& settings,
                          std::vector<Verdicts>& verdicts) {
  bool has_blamed = false;
  for (const std::string& error : errors_in(log)) {
    const bool is_assertion = error.substr(0, error.find('\n')).find("static assertion failed") != std::string::npos;
    const bool is_from_plan = error.find("\nplan_") != std::string::npos;
    for (std::size_t index = 0; index < settings.size(); ++index) {
      for (auto& [variant, verdict] : verdicts[index]) {
        const std::string place = is_from_plan ? fmt::format("plan_{}_{}:", index, variant)
                                               : unit_name(variant, settings[index].configuration) + ".cu:";
        if (error.find(place) == std::string::npos) continue;
        if (variant == 0)
          throw std::runtime_error(fmt::format("setting {}, the original: {}", index, error.substr(0, kLongestLog)));
        has_blamed |= verdict.problems.empty();
        if (verdict.problems.empty() || is_assertion)
          verdict = {{}, {"it does not compile: " + error.substr(0, kLongestLog)}, is_assertion};
      }
    }
  }
  if (!has_blamed) throw std::runtime_error(log.substr(0, kLongestLog));
}

struct Run {
  std::size_t setting = 0;
  std::size_t variant = 0;
  int launch = 0;
};

// Gives the run that did not finish, if any.
std::optional<Run> read_report(const std::string& output, std::vector<Verdicts>& verdicts) {
  std::istringstream lines(output);
  std::optional<Run> unfinished;
  Run run;
  for (std::string word; lines >> word >> run.setting >> run.variant >> run.launch;) {
    unfinished = word == "start" ? std::optional(run) : std::nullopt;
    Verdict& verdict = verdicts.at(run.setting).at(run.variant);
    if (word == "same") {
      Agreement& seen = verdict.agreements.emplace_back(Agreement{run.launch});
      lines >> seen.ran_tuned_kernel >> seen.has_more_packs >> seen.has_fewer_stores >> seen.reads_more_shared >>
          seen.stores_in_more_blocks >> seen.has_other_order;
    } else if (word == "wrong") {
      std::getline(lines, word);
      verdict.problems.push_back(fmt::format("launch {}:{}", run.launch, word));
    }
  }
  return unfinished;
}

}  // namespace

std::vector<Verdicts> compare(const std::vector<Variant>& variants, const std::vector<Setting>& settings) {
  // A masked copy may advance a null pointer that it never uses. Any use of a wild one shows in the footprint, or
  // crashes, and without these checks a program compiles in half the time.
  const std::vector<std::string> flags{"-fno-sanitize=null,pointer-overflow,function,vptr,object-size",
                                       "-g0",
                                       "-fno-sanitize-address-use-after-scope",
                                       "-ferror-limit=0",
                                       "-ftemplate-backtrace-limit=0",
                                       "-fno-caret-diagnostics",
                                       std::string("-fsanitize-ignorelist=") + FUZZ_IGNORELIST,
                                       std::string("-fpass-plugin=") + FUZZ_PLUGIN,
                                       FUZZ_DRIVER};
  std::vector<Verdicts> settled(settings.size());
  for (std::size_t index = 0; index < settings.size(); ++index) {
    const int configuration = settings[index].configuration;
    for (std::size_t variant = 0; variant < variants.size(); ++variant)
      if (variant == 0 || configuration == 0 || configuration == variants[variant].second_configuration)
        settled[index][variant] = {};
  }

  std::optional<testing::CpuProgram> program;
  while (true) {
    const testing::CpuProgram::Headers units{{"units.h", program_text(variants, settings, settled)}};
    if (program.emplace("#include \"units.h\"\n", testing::CpuProgram::Headers{}, flags, units).compiles()) break;
    blame_compile_errors(program->run().log, settings, settled);
  }

  // A sanitizer ends the program, which then starts again without what it caught.
  for (testing::ExecutionOptions options;;) {
    const testing::Execution execution = program->run(options);
    std::vector<Verdicts> verdicts = settled;
    const std::optional<Run> caught = read_report(execution.output, verdicts);
    if (execution.succeeded) return verdicts;
    if (!caught) throw std::runtime_error(execution.log);
    settled[caught->setting][caught->variant].problems.push_back(
        fmt::format("launch {}: it was stopped: {}", caught->launch, execution.log.substr(0, kLongestLog)));
    options.arguments.push_back(caught->variant == 0 ? fmt::format("{}l{}", caught->setting, caught->launch)
                                                     : fmt::format("{}v{}", caught->setting, caught->variant));
  }
}

}  // namespace autotune::fuzz

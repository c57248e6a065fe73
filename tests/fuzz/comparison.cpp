#include "tests/fuzz/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <sstream>
#include <stdexcept>

#include "tests/support/execute.h"

namespace autotune::fuzz {
namespace {

constexpr std::size_t kLongestLog = 900;

// Each source goes into a namespace, where a system header must not be included for the first time.
std::string program_text(const std::vector<std::string>& sources, const std::vector<Verdict>& verdicts,
                         const std::vector<Buffer>& buffers, const std::vector<Call>& calls) {
  std::string text = "#include \"tests/fuzz/program/driver.h\"\n";
  std::string runners;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const bool compiles = verdicts[index].problems.empty();
    runners += compiles ? fmt::format("variant{}::run, ", index) : "nullptr, ";
    if (!compiles) continue;
    if (sources[index].find("<type_traits>") != std::string::npos) text.insert(0, "#include <type_traits>\n");
    text += fmt::format("namespace variant{0} {{\n#line 1 \"variant{0}.cu\"\n{1}\n}}\n", index, sources[index]);
  }
  text += "#line 1 \"plan\"\nnamespace autotune::fuzz {\nconst Contents kBuffers[] = {";
  for (const Buffer& each : buffers)
    text += fmt::format("{{{}, {}, {}U}}, ", each.contents.bytes, each.contents.is_real, each.contents.mask);
  text += "};\nconst Call kCalls[] = {";
  for (const Call& call : calls) text += to_string(call, buffers.size()) + ",\n";
  return text + fmt::format(
                    "}};\nconst Runner kRunners[] = {{{}}};\nconst Plan kPlan{{kBuffers, {}, kCalls, {}, kRunners, "
                    "{}}};\n}}\n",
                    runners, buffers.size(), calls.size(), sources.size());
}

void blame_compile_error(const std::string& log, std::vector<Verdict>& verdicts) {
  for (std::size_t index = 1; index < verdicts.size() && log.find("variant0.cu") == std::string::npos; ++index) {
    const std::size_t first = log.find(fmt::format("variant{}.cu", index));
    if (first == std::string::npos) continue;
    verdicts[index].problems.push_back("it does not compile: " + log.substr(first, kLongestLog));
    return;
  }
  throw std::runtime_error(log.substr(0, kLongestLog));
}

struct Run {
  std::size_t variant = 0;
  int launch = 0;
};

// Gives the run that did not finish, if any.
std::optional<Run> read_report(const std::string& output, std::vector<Verdict>& verdicts) {
  std::istringstream lines(output);
  std::optional<Run> unfinished;
  Run run;
  for (std::string word; lines >> word >> run.variant >> run.launch;) {
    unfinished = word == "start" ? std::optional(run) : std::nullopt;
    if (word == "same") {
      Agreement& seen = verdicts.at(run.variant).agreements.emplace_back(Agreement{run.launch});
      lines >> seen.ran_tuned_kernel >> seen.has_more_packs >> seen.has_fewer_stores >> seen.reads_more_shared;
    } else if (word == "wrong") {
      std::getline(lines, word);
      verdicts.at(run.variant).problems.push_back(fmt::format("launch {}:{}", run.launch, word));
    }
  }
  return unfinished;
}

}  // namespace

std::vector<Verdict> compare(const std::vector<std::string>& sources, const std::vector<Buffer>& buffers,
                             const std::vector<Call>& calls) {
  // A masked copy may advance a null pointer that it never uses. Any use of a wild one shows in the footprint, or
  // crashes, and without these checks a program compiles in half the time.
  const std::vector<std::string> flags{"-fno-sanitize=null,pointer-overflow,function,vptr,object-size",
                                       "-g0",
                                       "-fno-sanitize-address-use-after-scope",
                                       std::string("-fsanitize-ignorelist=") + FUZZ_IGNORELIST,
                                       std::string("-fpass-plugin=") + FUZZ_PLUGIN,
                                       FUZZ_DRIVER};
  std::vector<Verdict> settled(sources.size());
  std::optional<testing::CpuProgram> program;
  while (!program.emplace(program_text(sources, settled, buffers, calls), testing::CpuProgram::Headers{}, flags)
              .compiles())
    blame_compile_error(program->run().log, settled);

  // A sanitizer ends the program, which then starts again without what it caught.
  for (testing::ExecutionOptions options;;) {
    const testing::Execution execution = program->run(options);
    std::vector<Verdict> verdicts = settled;
    const std::optional<Run> caught = read_report(execution.output, verdicts);
    if (execution.succeeded) return verdicts;
    if (!caught) throw std::runtime_error(execution.log);
    settled[caught->variant].problems.push_back(
        fmt::format("launch {}: it was stopped: {}", caught->launch, execution.log.substr(0, kLongestLog)));
    options.arguments.push_back(caught->variant == 0 ? fmt::format("l{}", caught->launch)
                                                     : fmt::format("v{}", caught->variant));
  }
}

std::string to_string(const Call& call, std::size_t buffers) {
  std::string pointers;
  for (std::size_t index = 0; index < buffers; ++index)
    pointers += fmt::format("{{{}, {}}}, ", call.pointers[index].buffer, call.pointers[index].offset);
  return fmt::format("{{{{{}, {}, {}}}, {{{}, {}, {}}}, {}, {{{}}}, {{{}}}}}", call.grid.x, call.grid.y, call.grid.z,
                     call.block.x, call.block.y, call.block.z, call.shared_bytes, pointers,
                     fmt::join(call.integers, ", "));
}

}  // namespace autotune::fuzz

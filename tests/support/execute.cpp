#include "tests/support/execute.h"

#include <cstdlib>
#include <iomanip>
#include <ranges>
#include <set>
#include <sstream>

#include "tests/executor/environment.h"
#include "tests/support/build_cache.h"
#include "tests/support/host_syntax.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> environment_for(const ExecutionOptions& options) {
  std::map<std::string, std::string> environment{
      {kThreadOrderVariable, options.order == ThreadOrder::kReverse ? "reverse" : "forward"},
      // Programs leave their buffers to the end of the process. Wide guard zones catch an overrun by a whole row.
      {"ASAN_OPTIONS", "detect_leaks=0:redzone=2048:verify_asan_link_order=0:print_legend=0"}};
  if (options.max_threads_per_block) environment[kMaxThreadsVariable] = std::to_string(*options.max_threads_per_block);
  if (options.max_dynamic_shared_bytes) {
    environment[kMaxDynamicSharedVariable] = std::to_string(*options.max_dynamic_shared_bytes);
  }
  return environment;
}

void add_launches(const std::string& trace, Execution& execution) {
  std::istringstream lines(trace);
  std::string kernel;
  long loads = 0;
  long stores = 0;
  while (lines >> kernel >> loads >> stores) {
    execution.kernels.push_back(kernel);
    execution.vector_loads += loads;
    execution.vector_stores += stores;
  }
}

// Of the compiler, its arguments, the files that those name, and the program's own.
std::string key_of(Texts words, const CpuProgram::Headers& files, const fs::path& folder) {
  std::istringstream more(read_file(AUTOTUNE_EXECUTOR_FLAGS_FILE));
  for (std::string word; more >> std::quoted(word);) words.push_back(word);
  Texts parts = words;
  parts.push_back(stamp_of(words[0]));
  for (const std::string& word : words | std::views::drop(1))
    parts.push_back(digest_of_file(folder / word.substr(word.starts_with('-') ? word.find('=') + 1 : 0)));
  for (const auto& [name, content] : files) parts.insert(parts.end(), {name, content});
  // A new header here would hide one of the system's.
  const fs::recursive_directory_iterator stand_ins(AUTOTUNE_SOURCE_DIR "/tests/executor/stand_in");
  for (const fs::path& header : std::set<fs::path>(stand_ins, {})) parts.push_back(header);
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"})
    parts.emplace_back(std::getenv(name) != nullptr ? std::getenv(name) : "");
  return digest_of(parts);
}

// The cache holds the program, and then the name and the digest of each header that it included.
ProcessResult build(const Texts& command, const CpuProgram::Headers& files, const fs::path& folder) {
  const std::string key = key_of(command, files, folder);
  if (const std::optional<Texts> built = find_build(key)) {
    bool is_current = true;
    for (std::size_t at = 1; at < built->size(); at += 2)
      is_current &= digest_of_file(folder / built->at(at)) == built->at(at + 1);
    if (is_current) {
      write_file(folder / "program", built->front());
      fs::permissions(folder / "program", fs::perms::owner_all);
      return {};
    }
  }

  write_file(folder / "included", "");
  ProcessResult result =
      run_program(command, {folder, {{"CC_PRINT_HEADERS", "1"}, {"CC_PRINT_HEADERS_FILE", folder / "included"}}});
  if (result.status != 0) return result;
  Texts built{read_file(folder / "program")};
  std::istringstream included(read_file(folder / "included"));
  for (std::string header; std::getline(included, header);) {
    built.insert(built.end(), {header, digest_of_file(folder / header)});
    if (built.back().empty()) return result;
  }
  store_build(key, built);
  return result;
}

}  // namespace

CpuProgram::CpuProgram(std::string_view cuda_program, const Headers& headers, const std::vector<std::string>& flags,
                       const Headers& host_headers) {
  Headers files = host_headers;
  files["program.cpp"] = to_host_syntax(cuda_program);
  for (const auto& [name, content] : headers) files[name] = to_host_syntax(content);
  for (const auto& [name, content] : files) folder_.write(name, content);
  std::vector<std::string> command{AUTOTUNE_EXECUTOR_COMPILER,
                                   "program.cpp",
                                   "-o",
                                   "program",
                                   "-I",
                                   test_program_folder(),
                                   std::string("@") + AUTOTUNE_EXECUTOR_FLAGS_FILE};
  command.insert(command.end(), flags.begin(), flags.end());
  compilation_ = build(command, files, folder_.path());
}

Execution CpuProgram::run(const ExecutionOptions& options) const {
  if (!compiles()) return {.log = "the program does not compile:\n" + compilation_.errors};

  const TempFolder scratch;
  const std::filesystem::path trace = scratch.write("trace", "");
  ProcessOptions process{.folder = scratch.path(), .environment = environment_for(options)};
  process.environment[kTraceVariable] = trace;
  std::vector<std::string> command = options.arguments;
  command.insert(command.begin(), folder_.path() / "program");

  const ProcessResult result = run_program(command, process);
  Execution execution{.succeeded = result.status == 0, .output = result.output, .log = result.errors};
  if (!execution.succeeded) execution.log += "exit status " + std::to_string(result.status) + "\n";
  add_launches(read_file(trace), execution);
  return execution;
}

Execution execute(std::string_view cuda_program, const ExecutionOptions& options) {
  return CpuProgram(cuda_program).run(options);
}

}  // namespace autotune::testing

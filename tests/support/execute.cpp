#include "tests/support/execute.h"

#include <sstream>

#include "tests/executor/environment.h"
#include "tests/support/host_syntax.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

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

}  // namespace

CpuProgram::CpuProgram(std::string_view cuda_program, const Headers& headers, const std::vector<std::string>& flags) {
  folder_.write("program.cpp", to_host_syntax(cuda_program));
  for (const auto& [name, content] : headers) folder_.write(name, to_host_syntax(content));
  std::vector<std::string> command{AUTOTUNE_EXECUTOR_COMPILER,
                                   "program.cpp",
                                   "-o",
                                   "program",
                                   "-I",
                                   test_program_folder(),
                                   std::string("@") + AUTOTUNE_EXECUTOR_FLAGS_FILE};
  command.insert(command.end(), flags.begin(), flags.end());
  compilation_ = run_program(command, {.folder = folder_.path()});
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

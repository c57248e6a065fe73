// Runs a whole CUDA program on the CPU executor, under AddressSanitizer and UBSan.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace autotune::testing {

enum class ThreadOrder { kForward, kReverse };

struct ExecutionOptions {
  ThreadOrder order = ThreadOrder::kForward;
  std::vector<std::string> arguments;  // for main()

  // What cudaFuncGetAttributes reports for every kernel, to force a fallback. Launches keep the true limits.
  std::optional<int> max_threads_per_block;
  std::optional<int> max_dynamic_shared_bytes;
};

struct Execution {
  bool succeeded = false;  // it compiled, nothing was reported, and main() returned 0
  std::string output;
  std::vector<std::string> kernels;  // one for each launch, without namespaces or template arguments
  std::string log;                   // from the compiler, the sanitizers or the executor

  // How often kernels copied a struct aligned to 8 bytes or more, such as a float4, from and to global memory.
  long vector_loads = 0;
  long vector_stores = 0;
};

// Compiles once, for any number of runs. The program may include "test_program.h" and its own `headers`, which map
// relative paths to contents.
class CpuProgram {
 public:
  using Headers = std::map<std::string, std::string>;

  // `flags` are more for the compiler and the linker. `host_headers` are in host syntax already.
  explicit CpuProgram(std::string_view cuda_program, const Headers& headers = {},
                      const std::vector<std::string>& flags = {}, const Headers& host_headers = {});

  bool compiles() const { return compilation_.status == 0; }
  Execution run(const ExecutionOptions& options = {}) const;

 private:
  TempFolder folder_;
  ProcessResult compilation_;
};

Execution execute(std::string_view cuda_program, const ExecutionOptions& options = {});

}  // namespace autotune::testing

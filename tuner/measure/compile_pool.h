#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "rewriter/source_options.h"
#include "runtime/compiler.h"
#include "tuner/measure/flags.h"
#include "tuner/measure/worker.h"

namespace autotune::tuner {

// NVRTC in worker processes, one for each thread that is compiling. Processes scale with the cores where NVRTC's
// threads do not, and a variant that crashes or hangs the compiler costs only itself.
class CompilePool {
 public:
  CompilePool(Workspace& workspace, const rewriter::SourceOptions& options, const ExtraFlags& extra = {});

  // The log has ptxas's figures. Throws VariantFailure if the source does not compile, or not within `limit`.
  runtime::Compilation compile(const std::string& source, const std::string& kernel, Contraction contraction,
                               Seconds limit);

 private:
  std::unique_ptr<Worker> take_worker();

  Workspace& workspace_;
  std::string cuda_root_;
  std::vector<std::string> options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace autotune::tuner

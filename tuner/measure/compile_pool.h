#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "rewriter/source_options.h"
#include "runtime/compiler.h"
#include "tuner/cache/cache.h"
#include "tuner/measure/flags.h"
#include "tuner/measure/worker.h"

namespace autotune::tuner {

// NVRTC in worker processes, one for each thread that is compiling. Processes scale with the cores where NVRTC's
// threads do not, and a variant that crashes or hangs the compiler costs only itself.
class CompilePool {
 public:
  CompilePool(Workspace& workspace, const rewriter::SourceOptions& options, const ExtraFlags& extra = {},
              Cache cache = {});

  // Throws VariantFailure if NVRTC lacks a flag of the build that bears on this source.
  void require_builds_flags(const std::string& source) const;

  // The log has ptxas's figures. Throws VariantFailure if the source does not compile, or not within `limit`.
  runtime::Compilation compile(const std::string& source, const std::string& kernel, Contraction contraction,
                               Seconds limit);

  // The same, with the time that it took. From the cache, that is the time that it first took.
  struct Timed {
    runtime::Compilation result;
    Seconds took;
  };
  Timed compile_timed(const std::string& source, const std::string& kernel, Contraction contraction, Seconds limit);

  // Has `workers` ready, each past the slow first compilation. It does nothing while the cache has answered everything.
  void warm_up(std::size_t workers);

 private:
  runtime::Compilation ask(const nlohmann::json& request, Seconds limit);
  std::unique_ptr<Worker> take_worker(bool must_be_new);

  Workspace& workspace_;
  rewriter::SourceOptions source_;
  ExtraFlags extra_;
  std::vector<std::string> options_;
  Cache cache_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace autotune::tuner

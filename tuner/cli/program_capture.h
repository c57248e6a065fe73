// Capturing from the user's program. Its data may have changed, so it runs every time. But what to record is known from
// the cache if the source has not changed, and the program then runs while Clang is still parsing.
#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <string>

#include "tuner/cache/cache.h"
#include "tuner/launch/program.h"
#include "tuner/measure/original.h"
#include "tuner/options/options.h"

namespace autotune::tuner {

class ProgramCapture {
 public:
  // The captures go in `destination`.
  ProgramCapture(const Options& options, Workspace& workspace, const Nvcc& nvcc, std::filesystem::path destination,
                 std::function<void(const std::string&)> say);

  // Does nothing unless an earlier run has parsed all of this source and captured from it. The scope must hold the
  // source and the options.
  void start_early(const Cache& cache, const FileBuild& file);

  // As capture_launches().
  Recording take(const runtime::Toolkit& toolkit, const rewriter::KernelInfo& kernel, const Original& original);

 private:
  Recording record(const std::string& kernel, const std::string& request, const std::optional<FileBuild>& file) const;

  const Options& options_;
  Workspace& workspace_;
  const Nvcc& nvcc_;
  std::filesystem::path destination_;
  std::function<void(const std::string&)> say_;
  Cache cache_;
  std::string early_request_;
  std::future<Recording> early_;
};

}  // namespace autotune::tuner

// Runs a kernel under NVIDIA's compute-sanitizer, in a process of its own.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "runtime/toolkit.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/search/tried_variant.h"
#include "tuner/system/workspace.h"

namespace autotune::tuner {

struct SanitizerRun {
  enum class Outcome { kClean, kErrors, kUnfinished };

  Outcome outcome = Outcome::kClean;
  std::string detail;  // the first error, or why it did not finish
};

class Sanitizer {
 public:
  // Throws rewriter::InputError if the toolkit has none. `release_gpu` is called before each run: a GPU in
  // exclusive-process mode takes one context at a time, and no GPU need hold the launch for two processes at once.
  Sanitizer(Workspace& workspace, const runtime::Toolkit& toolkit, std::function<void()> release_gpu);

  // `tool` is memcheck or racecheck. The second looks at each block alone and is very slow, so it gets only a few.
  static Inputs inputs_for(const std::string& tool, Inputs inputs, Resizing launch);
  SanitizerRun run(const std::string& tool, const Inputs& inputs, const Binary& binary) const;

 private:
  Workspace& workspace_;
  std::filesystem::path program_;
  std::function<void()> release_gpu_;
};

}  // namespace autotune::tuner

// A variant can pass a check without its tuned code having run, since it falls back where a condition fails. A probe is
// a build of it that records what ran.
#pragma once

#include <future>
#include <map>
#include <optional>

#include "tuner/measure/bench.h"
#include "tuner/measure/finals/finalist.h"
#include "tuner/measure/gpu.h"

namespace autotune::tuner {

class Probes {
 public:
  // Starts a build, which goes on beside the caller.
  void start(const Bench& bench, const rewriter::Kernel& kernel, const rewriter::Recipe& recipe);

  // On the GPU's present inputs, which the finalist's launch rule must take.
  Path path_of(const Finalist& finalist, Gpu& gpu) const;

 private:
  // Nothing for a variant that has no conditions.
  std::map<rewriter::Recipe, std::shared_future<std::optional<runtime::Compilation>>> builds_;
};

}  // namespace autotune::tuner

#pragma once

#include <atomic>
#include <future>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "rewriter/rewriter.h"
#include "tuner/measure/compile_pool.h"
#include "tuner/measure/gpu.h"
#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/search/laboratory.h"
#include "tuner/system/core_turns.h"

namespace autotune::tuner {

class BrokenSlice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The search's real laboratory. Variants are slices of device code, compared with the original's slice from the same
// compiler.
class Bench : public Laboratory {
 public:
  using FirstCompilation = CompilePool::Timed;
  // The original's slice needs no launch, so NVRTC can work on it while nvcc builds the file. So can the compilers for
  // `jobs` builds at a time get ready.
  static std::future<FirstCompilation> start_original(const rewriter::Kernel& kernel, CompilePool& pool,
                                                      std::size_t jobs);

  // `gpu` may be null. Throws BrokenSlice if no compiler takes the original's slice.
  Bench(rewriter::Kernel kernel, rewriter::ModelLaunch launch, std::future<FirstCompilation> original,
        CompilePool& pool, const Nvcc& nvcc, Gpu* gpu, rewriter::Order order = rewriter::Order::kKept);

  // NVRTC's message, if it rejected the original's slice and nvcc compiles the variants instead.
  const std::optional<std::string>& nvrtc_error() const { return nvrtc_error_; }

  rewriter::Proposals propose(const rewriter::Recipe& base, const std::set<std::string>& silent) override;
  rewriter::Proposals vary(const rewriter::Recipe& base, const std::set<std::string>& silent) override;
  Build build(const rewriter::Recipe& recipe) override;
  std::optional<Screening> screen(const rewriter::Recipe& recipe, const Build& build) override;

  // With the quickest compiler that takes the kernel, for code that is run but not timed.
  runtime::Compilation compile_aside(const rewriter::DeviceCode& code) const;

  // Nothing without a GPU, or for a variant that keeps the order of its sums. Throws as build() does.
  std::optional<TwinBinary> twin_for(const rewriter::Recipe& recipe, const rewriter::DeviceCode& code) const;

 private:
  Build compile(const rewriter::Recipe& recipe, Contraction contraction) const;
  Build describe(const rewriter::DeviceCode& code, runtime::Compilation compilation) const;

  rewriter::Kernel kernel_;
  rewriter::ModelLaunch launch_;
  CompilePool& pool_;
  const Nvcc& nvcc_;
  Gpu* gpu_;
  rewriter::Order order_;
  std::optional<std::string> nvrtc_error_;
  Seconds compile_limit_;
  double fastest_ = std::numeric_limits<float>::max();  // in microseconds, of all that were screened
  Build original_;
  std::optional<Binary> unfused_original_;
  std::atomic<bool> needs_unfused_ = false;
  CoreTurns core_turns_;
  mutable std::mutex twins_mutex_;
  mutable std::map<std::string, runtime::Compilation> twins_;  // by their source
};

}  // namespace autotune::tuner

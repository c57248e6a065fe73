#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rewriter/kernel_info.h"
#include "runtime/toolkit.h"
#include "tuner/measure/gpu_link.h"
#include "tuner/measure/gpu_results.h"
#include "tuner/search/tried_variant.h"

namespace autotune::tuner {

// The original differs from itself.
class Unverifiable : public VariantFailure {
 public:
  explicit Unverifiable(const std::string& how) : VariantFailure(Status::kWrong, "cannot be verified: " + how) {}
};

// Replays a captured launch in a worker process, which is replaced after a fault or a deadline. A kernel that is wrong,
// faults, hangs or does not fit throws VariantFailure.
class Gpu {
 public:
  // The original and the variant, both built with --fmad=false.
  using BuildUnfused = std::function<std::pair<Binary, Binary>()>;

  // A kernel counts as hung after `patience` plus many times the original's time.
  Gpu(Workspace& workspace, const runtime::Toolkit& toolkit, Inputs inputs, Cache cache = {},
      Seconds patience = Seconds(3));

  const Inputs& inputs() const { return inputs_; }
  void use(Inputs inputs) { inputs_ = std::move(inputs); }

  // The order of their rows then makes no difference. Call it before any request.
  void expect_lists(std::vector<rewriter::AppendedList> lists) { lists_ = std::move(lists); }

  // Runs the original several times. Its results are what verify() then compares with.
  Baseline baseline(const Binary& original);

  Match verify(const Binary& original, const Binary& variant, const BuildUnfused& build_unfused);

  // Of a variant that has a twin, and has just been verified.
  rewriter::SumErrors errors_of(const Binary& variant);

  bool has_warm_l2() const { return warm_l2_; }
  void keep_l2_warm() { warm_l2_ = true; }

  // Takes turns between the kernels, with restored inputs and, unless it is kept warm, a cold L2.
  Samples time(const std::vector<Binary>& binaries, SamplePlan plan);
  // The same, and then compares each with the first, which is the original. They are not loaded anew for that, so what
  // one has kept from its earlier runs shows.
  CheckedSamples time_and_check(const std::vector<Binary>& binaries, SamplePlan plan);

  // The bytes of one of the kernel's variables after a run.
  std::string read_after(const Binary& binary, const std::string& variable);

  // Throws std::runtime_error where counters are denied.
  std::vector<Counter> profile(const Binary& binary);

  // Gives up the GPU's context and memory until the next request.
  void release() { link_.end_worker(); }

 private:
  GpuLink& worker();
  Match compare(const Binary& original, const Binary& variant);
  nlohmann::json in_rounds(const char* task, const std::vector<Binary>& binaries, SamplePlan plan);
  Seconds limit_for(double runs) const;

  Inputs inputs_;
  Seconds patience_;
  bool warm_l2_ = false;
  std::vector<rewriter::AppendedList> lists_;
  GpuLink link_;
  std::optional<Inputs> loaded_;  // in the worker
  std::string reference_;         // the cubin whose results the worker holds
  Baseline baseline_;
};

}  // namespace autotune::tuner

#include "tuner/measure/gpu.h"

#include "tuner/measure/messages.h"

namespace autotune::tuner {
namespace {

// For requests whose length cannot be told from the original's time.
constexpr Seconds kLongLimit{120};

// A variant this many times slower than the original is as good as hung.
constexpr double kMostSlowdown = 8;

// In runs of the original. A twin takes eight operations on doubles for each term, which some GPUs are slow at.
double runs_to_check(const Binary& binary) { return binary.twin ? 20 : 1; }

}  // namespace

Gpu::Gpu(Workspace& workspace, const runtime::Toolkit& toolkit, Inputs inputs, Cache cache, Seconds patience)
    : inputs_(std::move(inputs)), patience_(patience), link_(workspace, {"gpu", toolkit.root}, std::move(cache)) {}

Baseline Gpu::baseline(const Binary& original) {
  GpuLink& running = worker();
  if (reference_ != original.cubin) {
    reference_.clear();
    // Other floats or sizes can keep a loop from ever ending.
    const Seconds limit = inputs_.perturbed || inputs_.resized ? limit_for(1) : kLongLimit;
    baseline_ = running.call({{"do", "baseline"}, {"binary", original}, {"lists", lists_}}, limit);
    reference_ = original.cubin;
  }
  return baseline_;
}

Match Gpu::verify(const Binary& original, const Binary& variant, const BuildUnfused& build_unfused) {
  const Match match = compare(original, variant);
  if (match != Match::kFusedMultiplyAdd) return match;
  const auto [unfused_original, unfused_variant] = build_unfused();
  if (compare(unfused_original, unfused_variant) == Match::kFusedMultiplyAdd) {
    throw VariantFailure(Status::kWrong, "floats differ slightly, even with --fmad=false");
  }
  return match;
}

rewriter::SumErrors Gpu::errors_of(const Binary& variant) {
  return worker().call({{"do", "errors"}, {"binary", variant}}, limit_for(runs_to_check(variant)));
}

Samples Gpu::time(const std::vector<Binary>& binaries, SamplePlan plan) { return in_rounds("time", binaries, plan); }

CheckedSamples Gpu::time_and_check(const std::vector<Binary>& binaries, SamplePlan plan) {
  baseline(binaries.front());
  return in_rounds("confirm", binaries, plan);
}

std::string Gpu::read_after(const Binary& binary, const std::string& variable) {
  return worker().call({{"do", "read"}, {"binary", binary}, {"variable", variable}}, limit_for(1));
}

std::vector<Counter> Gpu::profile(const Binary& binary) {
  return worker().call({{"do", "profile"}, {"binary", binary}}, kLongLimit);
}

GpuLink& Gpu::worker() {
  if (loaded_ == inputs_) return link_;
  reference_.clear();
  link_.call({{"do", "load"}, {"inputs", inputs_}}, kLongLimit);
  loaded_ = inputs_;
  return link_;
}

// kFusedMultiplyAdd here means only that the floats are very close.
Match Gpu::compare(const Binary& original, const Binary& variant) {
  if (const std::string instability = baseline(original).instability; !instability.empty()) {
    throw Unverifiable(instability);
  }
  return worker().call({{"do", "compare"}, {"binary", variant}}, limit_for(runs_to_check(variant)));
}

Message Gpu::in_rounds(const char* task, const std::vector<Binary>& binaries, SamplePlan plan) {
  plan.warm_l2 |= warm_l2_;
  double runs = 0;
  for (const Binary& binary : binaries) runs += plan.least_rounds + 1 + runs_to_check(binary);
  return worker().call({{"do", task}, {"binaries", binaries}, {"plan", plan}}, limit_for(runs) + Seconds(plan.seconds));
}

Seconds Gpu::limit_for(double runs) const {
  return patience_ + Seconds(kMostSlowdown * runs * baseline_.seconds_per_run);
}

}  // namespace autotune::tuner

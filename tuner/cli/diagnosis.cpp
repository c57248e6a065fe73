#include "tuner/cli/diagnosis.h"

#include "rewriter/deadline.h"
#include "rewriter/stable_sort.h"
#include "tuner/explain/explain.h"

namespace autotune::tuner {
namespace {

constexpr SamplePlan kTiming{.least_rounds = 5, .most_rounds = 31, .seconds = 0.1};

std::vector<Candidates::Entry> tried(const Report& report) {
  std::vector<TriedVariant> variants = report.search.variants;
  std::erase_if(variants, [](const TriedVariant& variant) { return !variant.viable(); });
  rewriter::sort_stably(variants, &TriedVariant::cost);
  std::vector<Candidates::Entry> entries;
  for (const TriedVariant& variant : variants) {
    Candidates::Entry& entry = entries.emplace_back(variant.recipe);
    if (variant.microseconds) entry.gain = report.search.variants.front().cost() / variant.cost();
    // One recipe must not show two speed-ups.
    const auto finalist = std::ranges::find(report.finalists, variant.recipe, &Finalist::recipe);
    if (finalist != report.finalists.end() && finalist->confirmation)
      entry.gain = finalist->confirmation->speedup.median;
  }
  return entries;
}

}  // namespace

runtime::Estimate time_original(Gpu& gpu, const Original& original, const Report& report) {
  if (const Finalist* winner = report.winner()) return winner->confirmation->original_microseconds;
  return runtime::estimate(gpu.time({original.binary}, kTiming).front());
}

std::optional<rewriter::Bottleneck> bottleneck_of(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch,
                                                  const std::vector<Counter>& read) {
  using rewriter::Bottleneck;
  const Counters counters(read);
  const double microseconds = counters["profiled_microseconds"];
  std::optional<Bound> bound = bound_of(counters, {}, microseconds);
  if (!bound) return std::nullopt;
  // Only then does it matter how many of the bytes are used, which takes a diagnosis.
  if (bound->is_at_memory_limit) bound = bound_of(counters, totals_of(kernel.diagnose(launch), counters), microseconds);
  if (bound->is_at_memory_limit) return Bottleneck::kMemoryLimit;
  if (bound->percent < kBoundPercent) return Bottleneck::kWaiting;
  return bound->busiest.is_memory ? Bottleneck::kTraffic : Bottleneck::kInstructions;
}

void Explainer::start(const Report& report) {
  started_ = std::async(std::launch::async, [this, report] { return explain_run(report, true); });
}

Explanation Explainer::finish(const Report& report) {
  const bool has_started = started_.valid();
  if (has_started) started_.get();
  return explain_run(report, !has_started);
}

Explanation Explainer::explain_run(const Report& report, bool may_diagnose) {
  const auto diagnose = [&](const rewriter::Recipe& recipe) {
    if (const auto known = diagnoses_.find(recipe); known != diagnoses_.end()) return known->second;
    if (!may_diagnose) throw rewriter::OutOfTime();
    return diagnoses_[recipe] = kernel_.diagnose(launch_, recipe);
  };
  const std::vector<CompiledKernel>& compiled = (original_.slice ? original_.slice : original_.file)->kernels;
  const bool is_assumed = report.launch_source == "assumed";
  const Evidence evidence{
      .diagnosis = diagnose({}),
      .resources = std::ranges::find(compiled, original_.binary.kernel, &CompiledKernel::mangled)->resources,
      .arch = report.arch,
      .shape = launch_.shape,
      .is_grid_known = !is_assumed,
      .is_shared_known = !is_assumed || !kernel_.info().uses_dynamic_shared || launch_.shape.shared_bytes > 0,
      .multiprocessors = report.multiprocessors,
      .microseconds = report.original_microseconds,
      .counters = report.counters_before};
  const rewriter::Deadline deadline({.seconds = time_for_cures_.count()});
  Candidates candidates{tried(report), diagnose};
  if (report.explains_only && !evidence.diagnosis.findings.empty()) {
    for (const rewriter::Proposal& proposal : kernel_.propose({}, launch_).proposals)
      candidates.entries.push_back({proposal.recipe});
  }
  return explain(evidence, candidates);
}

}  // namespace autotune::tuner

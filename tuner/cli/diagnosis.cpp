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

Explanation explain_run(const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch, const Original& original,
                        const Report& report, Seconds time_for_cures) {
  const std::vector<CompiledKernel>& compiled = (original.slice ? original.slice : original.file)->kernels;
  const bool is_assumed = report.launch_source == "assumed";
  const Evidence evidence{
      .diagnosis = kernel.diagnose(launch),
      .resources = std::ranges::find(compiled, original.binary.kernel, &CompiledKernel::mangled)->resources,
      .arch = report.arch,
      .shape = launch.shape,
      .is_grid_known = !is_assumed,
      .is_shared_known = !is_assumed || !kernel.info().uses_dynamic_shared || launch.shape.shared_bytes > 0,
      .multiprocessors = report.multiprocessors,
      .microseconds = report.original_microseconds,
      .counters = report.counters_before};
  const rewriter::Deadline deadline({.seconds = time_for_cures.count()});
  Candidates candidates{tried(report), [&](const rewriter::Recipe& recipe) { return kernel.diagnose(launch, recipe); }};
  if (report.explains_only && !evidence.diagnosis.findings.empty()) {
    for (const rewriter::Proposal& proposal : kernel.propose({}, launch).proposals)
      candidates.entries.push_back({proposal.recipe});
  }
  return explain(evidence, candidates);
}

}  // namespace autotune::tuner

#include "tuner/measure/finals/finals.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "tuner/launch/symbols.h"
#include "tuner/report/text.h"
#include "tuner/search/ranking.h"
#include "tuner/source/earlier_tuning.h"

namespace autotune::tuner {
namespace {

using rewriter::DiffKind;

constexpr std::size_t kMostFinalists = 3;

// nvcc takes seconds, so lesser variants are tried in place of failed ones for only this long.
constexpr Seconds kRetryTime{10};

constexpr SamplePlan kConfirming{.least_rounds = 15, .most_rounds = 201, .seconds = 0.6};

// A variant that was faster but cannot be written as a diff is still worth knowing of.
rewriter::Refusal with_offer(rewriter::Refusal refusal, const TriedVariant& variant, const TriedVariant& original) {
  if (refusal.rewrite.empty()) refusal.rewrite = "diff";
  if (variant.microseconds) {
    refusal.reason += fmt::format(" ({} was screened at {:.2f}x)", rewriter::to_string(variant.recipe),
                                  original.cost() / variant.cost());
  }
  return refusal;
}

}  // namespace

std::vector<Finalist> Finals::run(std::span<const std::size_t> ranked, SearchResult& search) {
  std::vector<Finalist> finalists;
  for (const Stopwatch stopwatch; finalists.empty() && !ranked.empty() && stopwatch.elapsed() < kRetryTime;) {
    const std::vector<std::size_t> wave =
        setup_.gpu != nullptr ? next_wave(ranked, search.variants) : std::vector{ranked.front()};
    ranked = ranked.subspan(std::min(wave.size(), kMostFinalists));
    std::vector<std::future<Finalist>> builds;
    builds.reserve(wave.size());
    for (const std::size_t index : wave) {
      if (setup_.gpu != nullptr) probes_.start(setup_.bench, setup_.kernel, search.variants[index].recipe);
      builds.push_back(
          std::async(std::launch::async, [this, recipe = search.variants[index].recipe] { return build(recipe); }));
    }
    for (std::size_t i = 0; i < wave.size(); ++i)
      attempt(search.variants[wave[i]].recipe, search, [&] { finalists.push_back(builds[i].get()); });
    if (setup_.gpu == nullptr) continue;
    verify_everywhere(finalists, search);
    if (finalists.empty()) continue;
    time(finalists, search);
    if (finalists.empty()) break;
    draw_boundaries(finalists, search);
  }
  return finalists;
}

std::vector<std::size_t> Finals::next_wave(std::span<const std::size_t> ranked,
                                           const std::vector<TriedVariant>& variants) {
  const auto best = ranked.first(std::min(ranked.size(), kMostFinalists));
  std::vector<std::size_t> wave(best.begin(), best.end());
  const auto in_place =
      std::ranges::find_if(ranked, [&](std::size_t index) { return variants[index].allows_in_place; });
  if (in_place != ranked.end() && std::ranges::count(wave, *in_place) == 0) wave.push_back(*in_place);
  return wave;
}

TriedVariant& Finals::variant_of(SearchResult& search, const rewriter::Recipe& recipe) {
  return *std::ranges::find(search.variants, recipe, &TriedVariant::recipe);
}

bool Finals::attempt(const rewriter::Recipe& recipe, SearchResult& search, const std::function<void()>& work) {
  TriedVariant& variant = variant_of(search, recipe);
  const auto withhold = [&](const std::string& reason) {
    const double speedup = variant.microseconds ? search.variants.front().cost() / variant.cost() : 0;
    if (speedup >= (withheld_ ? withheld_->speedup : kLeastSpeedup)) withheld_ = {recipe, speedup, reason};
  };
  try {
    work();
    return true;
  } catch (const rewriter::Refused& refused) {
    withhold(refused.what());
    search.refusals.insert(with_offer(refused.refusal(), variant, search.variants.front()));
  } catch (const VariantFailure& failure) {
    if (variant.viable() && failure.status() == Status::kCompileError)
      withhold("nvcc does not build it in the patched file: " + headline(failure.what()));
    if (variant.viable()) variant.fail({failure.status(), std::string("in the patched file: ") + failure.what()});
  }
  return false;
}

Finalist Finals::build(const rewriter::Recipe& recipe) const {
  const rewriter::KernelInfo& info = setup_.kernel.info();
  const rewriter::DeviceCode code = setup_.kernel.device_code(recipe, setup_.launch);
  Finalist finalist{.recipe = recipe, .binary = {.rule = code.rule, .twin = setup_.bench.twin_for(recipe, code)}};
  if (!setup_.launch.arguments.empty() && !code.rule.boundary.admits(setup_.launch.shape, setup_.launch.arguments)) {
    const bool is_too_large =
        !rewriter::Boundary{.most_threads = code.rule.boundary.most_threads}.admits(setup_.launch.shape, {});
    throw rewriter::Refused({std::string(is_too_large ? rewriter::kUpperBoundaryStep : rewriter::kBoundaryStep),
                             info.place,
                             fmt::format("the diff would run the original for this launch, and the tuned kernel only "
                                         "with {}. Leave the at-least and at-most steps out to have them found anew",
                                         describe_boundary(info, code.rule.boundary))});
  }
  if (code.allows_in_place && code.is_safer_guarded && !setup_.keep_launch) {
    finalist.why_guarded = "an edit in place would stop builds with other macro values";
  } else if (code.allows_in_place) {
    try {
      finalist.patch = patch_of(finalist, DiffKind::kInPlace);
      const Builds built = build(finalist, Contraction::kFused);
      const std::optional<std::string> hazard = in_place_hazard(built);
      if (!hazard) return finish(std::move(finalist), built);
      finalist.why_guarded = *hazard;
    } catch (const rewriter::Refused& refused) {
      finalist.why_guarded = refused.what();
    } catch (const VariantFailure& failure) {
      // The edit can push another instantiation over a limit, and a guarded diff leaves the others alone.
      if (failure.status() != Status::kOverLimit) throw;
      finalist.why_guarded = std::string("the patched file ") + failure.what();
    }
  }
  if (setup_.gpu == nullptr && !has_boundary_steps(recipe)) {
    finalist.binary.rule.boundary = setup_.kernel.modelled_boundary(recipe, setup_.launch);
    finalist.boundary = boundary_steps(info, finalist.binary.rule.boundary);
  }
  patch_guarded(finalist);
  return build_guarded(std::move(finalist));
}

rewriter::Patch Finals::patch_of(const Finalist& finalist, DiffKind kind) const {
  rewriter::Measured measured{.gpu = setup_.gpu_name, .errors = finalist.errors()};
  if (finalist.confirmation && finalist.confirmation->speedup.samples > 0)
    measured.gain = finalist.confirmation->speedup.median;
  rewriter::Patch patch = setup_.kernel.patch(finalist.whole_recipe(), kind, rewriter::Helpers::kShared, measured);
  patch.files = chained(setup_.earlier, std::move(patch.files));
  return patch;
}

void Finals::patch_guarded(Finalist& finalist) const {
  const rewriter::KernelInfo& info = setup_.kernel.info();
  const auto refuse = [&](const std::string& reason) {
    throw rewriter::Refused({finalist.recipe.empty() ? "" : finalist.recipe.back().rewrite, info.place,
                             finalist.why_guarded.empty() ? reason : reason + ": " + finalist.why_guarded});
  };
  if (setup_.keep_launch) refuse("needs a guarded diff, which --keep-launch rules out");
  try {
    finalist.patch = patch_of(finalist, DiffKind::kGuarded);
  } catch (const rewriter::Refused& refused) {
    if (finalist.why_guarded.empty() || finalist.boundary.empty()) throw;
    refuse(fmt::format("{}. It cannot be made in place", refused.what()));
  }
  if (setup_.is_captured && !finalist.patch.launcher_to_call.empty()) {
    refuse(
        "it needs a second kernel, but the program's launch is not in this file. -p BUILD_DIR finds launches in other "
        "files. With a spec in place of the capture, the diff adds " +
        finalist.patch.launcher_to_call + " for you to call" +
        (finalist.why_guarded.empty() ? "" : ". It cannot be made in place"));
  }
  finalist.boundary_text = describe_boundary(info, finalist.binary.rule.boundary);
}

Finalist Finals::build_guarded(Finalist finalist) const {
  const rewriter::KernelInfo& info = setup_.kernel.info();
  const Builds built = build(finalist, Contraction::kFused);
  if (built.file) {
    // A table that leaves constant memory changes the original kernel too, which must still take every launch.
    if (const auto hazard = tuner::in_place_hazard(setup_.original.file->kernels, built.file->kernels, info))
      throw rewriter::Refused({finalist.recipe.back().rewrite, info.place, *hazard});
    if (const CompiledKernel* original = find_kernel(built.file->kernels, info.signature))
      finalist.fallback = Binary{built.file->cubin, original->mangled};
  }
  return finish(std::move(finalist), built);
}

Finals::Builds Finals::build(const Finalist& finalist, Contraction contraction) const {
  Builds builds;
  // The host's code is built once it is settled, and only for a diff that is offered.
  const bool is_final = setup_.gpu == nullptr || finalist.stage == Finalist::Stage::kFinal;
  if (setup_.original.file) {
    builds.file =
        setup_.nvcc.build_patched(setup_.kernel.files(), finalist.patch.files, contraction,
                                  is_final && contraction == Contraction::kFused ? Sides::kBoth : Sides::kDevice);
  }
  // A template that the file does not launch is not instantiated in it.
  const bool is_missing = builds.file && !finalist.patch.tuned_kernel.empty() &&
                          std::ranges::none_of(builds.file->kernels, [&](const CompiledKernel& kernel) {
                            return has_unqualified_name(kernel.mangled, finalist.patch.tuned_kernel);
                          });
  if (is_missing && !setup_.original.slice && setup_.kernel.is_launched_in_file()) {
    throw VariantFailure(Status::kCompileError,
                         fmt::format("nvcc leaves {} out, so the program would still run the original. A type, a macro "
                                     "or an #if that the variant rests on differs under nvcc from what Clang read",
                                     finalist.patch.tuned_kernel));
  }
  if (setup_.original.slice || is_missing) {
    builds.slice = setup_.nvcc.build_slice(setup_.kernel.device_code(finalist.recipe, setup_.launch), contraction);
  }
  return builds;
}

std::optional<std::string> Finals::in_place_hazard(const Builds& builds) const {
  const rewriter::KernelInfo& info = setup_.kernel.info();
  if (setup_.is_cooperative) {
    const FileBuild& before = setup_.original.slice ? *setup_.original.slice : *setup_.original.file;
    if (auto hazard = cooperative_hazard(before.kernels, (builds.slice ? builds.slice : builds.file)->kernels))
      return hazard;
  }
  if (builds.slice) {
    if (auto hazard = tuner::in_place_hazard(setup_.original.slice->kernels, builds.slice->kernels, info))
      return hazard;
  }
  if (builds.file) return tuner::in_place_hazard(setup_.original.file->kernels, builds.file->kernels, info);
  if (info.instantiations.size() > 1) return "nvcc cannot build the file, to check the template's other instantiations";
  return std::nullopt;
}

Finalist Finals::finish(Finalist finalist, const Builds& builds) const {
  const CompiledKernel& compiled = kernel_in(builds, finalist.patch);
  finalist.binary.cubin = (builds.slice ? builds.slice : builds.file)->cubin;
  finalist.binary.kernel = compiled.mangled;
  finalist.resources = compiled.resources;
  finalist.has_unchecked_host_code = builds.file && builds.file->has_unchecked_host_code;
  finalist.diff = make_diff(setup_.workspace, finalist.patch.files, std::filesystem::current_path());
  return finalist;
}

const CompiledKernel& Finals::kernel_in(const Builds& builds, const rewriter::Patch& patch) const {
  if (builds.slice) return builds.slice->kernels.front();
  const CompiledKernel* kernel =
      find_patched_kernel(builds.file->kernels, setup_.kernel.info().signature, patch.tuned_kernel);
  if (kernel == nullptr) throw VariantFailure(Status::kCompileError, "nvcc did not compile the tuned kernel");
  return *kernel;
}

void Finals::verify_everywhere(std::vector<Finalist>& finalists, SearchResult& search) {
  for (Finalist& finalist : finalists) finalist.confirmation.emplace();
  build_unfused(finalists, search);
  for (const Check& check : setup_.checks) run_check(check, finalists, search);
  verify(finalists, nullptr, search);
  for (const char* tool : {"memcheck", "racecheck"}) sanitize(tool, finalists, search);
}

// Only comments change.
void Finals::record_measurements(Finalist& finalist) const {
  finalist.patch = patch_of(finalist, finalist.guarded() ? DiffKind::kGuarded : DiffKind::kInPlace);
  finalist.diff = make_diff(setup_.workspace, finalist.patch.files, std::filesystem::current_path());
}

void Finals::run_check(const Check& check, std::vector<Finalist>& finalists, SearchResult& search) {
  if (finalists.empty()) return;
  const Inputs timed = setup_.gpu->inputs();
  setup_.gpu->use(check.inputs);
  try {
    const Baseline baseline = setup_.gpu->baseline(setup_.original.binary);
    doubts_[check.name] = baseline.instability.empty() ? baseline.weakness : baseline.instability;
    if (baseline.instability.empty()) verify(finalists, &check, search);
    if (check.inputs.capture != timed.capture) compare_on_seen(check, finalists);
  } catch (const VariantFailure& failure) {
    doubts_[check.name] = std::string("the original itself fails: ") + failure.what();
  }
  setup_.gpu->use(timed);
}

// Without a check, on the launch that is timed.
void Finals::verify(std::vector<Finalist>& finalists, const Check* check, SearchResult& search) {
  for (Finalist& finalist : std::exchange(finalists, {})) {
    try {
      // A guarded diff runs the original for a launch that its rule does not take. The boundary is left aside: the
      // tuned kernel is right beyond it too, and a small check still tests its edges.
      const LaunchRule& rule = finalist.binary.rule;
      Path& path = finalist.confirmation->paths[check != nullptr ? check->name : kTimedCheck] = Path::kOriginal;
      if (check == nullptr || check->launch.is_taken_by(rule)) {
        const Match match =
            setup_.gpu->verify(setup_.original.binary, finalist.binary, [&] { return unfused_pair(finalist); });
        finalist.confirmation->match = std::max(finalist.confirmation->match, match);
        if (std::optional<rewriter::SumErrors>& errors = finalist.confirmation->errors; match == Match::kReordered) {
          errors = errors.value_or(rewriter::SumErrors{});
          errors->include(setup_.gpu->errors_of(finalist.binary));
        }
        path = probes_.path_of(finalist, *setup_.gpu);
      }
      finalists.push_back(std::move(finalist));
    } catch (const VariantFailure& failure) {
      if (check != nullptr && dynamic_cast<const Unverifiable*>(&failure) != nullptr) {
        doubts_[check->name] = failure.what();
        finalists.push_back(std::move(finalist));
        continue;
      }
      variant_of(search, finalist.recipe)
          .fail({failure.status(), fmt::format("in the patched file{}: {}",
                                               check != nullptr ? ", on " + check->name : "", failure.what())});
    }
  }
}

// All at once, for those whose screening needed it.
void Finals::build_unfused(const std::vector<Finalist>& finalists, SearchResult& search) {
  std::map<rewriter::Recipe, std::future<Binary>> builds;
  for (const Finalist& finalist : finalists) {
    if (variant_of(search, finalist.recipe).match != Match::kFusedMultiplyAdd) continue;
    if (builds.empty()) builds[{}] = std::async(std::launch::async, [this] { return unfused({}); });
    builds[finalist.recipe] = std::async(std::launch::async, [this, &finalist] { return unfused(finalist); });
  }
  for (auto& [recipe, build] : builds) build.wait();
  for (auto& [recipe, build] : builds) {
    try {
      unfused_.insert({recipe, build.get()});
    } catch (const VariantFailure&) {
      // Verifying builds it again, and lays the failure on the right variant.
      continue;
    }
  }
}

Binary Finals::unfused(const Finalist& finalist) const {
  if (const auto known = unfused_.find(finalist.recipe); known != unfused_.end()) return known->second;
  const Builds built = build(finalist, Contraction::kUnfused);
  return {(built.slice ? built.slice : built.file)->cubin, kernel_in(built, finalist.patch).mangled,
          finalist.binary.rule};
}

std::pair<Binary, Binary> Finals::unfused_pair(const Finalist& finalist) {
  std::future<Binary> original = std::async(std::launch::async, [&] { return unfused({}); });
  Binary variant = unfused(finalist);
  std::pair pair(original.get(), std::move(variant));
  unfused_.insert({{{}, pair.first}, {finalist.recipe, pair.second}});
  return pair;
}

void Finals::sanitize(const std::string& tool, std::vector<Finalist>& finalists, SearchResult& search) {
  using Outcome = SanitizerRun::Outcome;
  if (setup_.sanitizer == nullptr || finalists.empty()) return;
  const Inputs inputs =
      Sanitizer::inputs_for(tool, setup_.gpu->inputs(), {setup_.launch.shape.grid, setup_.launch.arguments});

  std::string& doubt = doubts_["a run under " + tool];
  if (const SanitizerRun run = setup_.sanitizer->run(tool, inputs, setup_.original.binary);
      run.outcome != Outcome::kClean) {
    doubt = (run.outcome == Outcome::kErrors ? "the original itself fails: " : "it did not finish: ") + run.detail;
    return;
  }
  std::erase_if(finalists, [&](const Finalist& finalist) {
    const SanitizerRun run = setup_.sanitizer->run(tool, inputs, finalist.binary);
    if (run.outcome == Outcome::kUnfinished) doubt = "it did not finish: " + run.detail;
    if (run.outcome == Outcome::kErrors)
      variant_of(search, finalist.recipe).fail({Status::kWrong, tool + ": " + run.detail});
    return run.outcome == Outcome::kErrors;
  });
}

void Finals::time(std::vector<Finalist>& finalists, SearchResult& search) try {
  if (finalists.empty()) return;
  std::vector<Binary> binaries{setup_.original.binary};
  for (const Finalist& finalist : finalists) binaries.push_back(finalist.binary);
  const auto [samples, checks, state] = setup_.gpu->time_and_check(binaries, kConfirming);
  gpu_state_ = state;
  const std::string& originals = checks.front().difference;
  doubts_["a run after the timing"] = originals.empty() ? "" : "between two runs of the original, " + originals;

  for (std::size_t index = 0; Finalist& finalist : std::exchange(finalists, {})) {
    Finalist::Confirmation& confirmation = *finalist.confirmation;
    const CheckedSamples::Check& check = checks[++index];
    const bool has_drifted = check.match == Match::kFusedMultiplyAdd && confirmation.match != check.match;
    if (originals.empty() && (has_drifted || !check.difference.empty())) {
      variant_of(search, finalist.recipe)
          .fail({Status::kWrong, "after it was timed: " + (has_drifted ? "floats differ slightly" : check.difference)});
      continue;
    }
    confirmation.original_microseconds = runtime::estimate(samples.front());
    confirmation.microseconds = runtime::estimate(samples[index]);
    confirmation.speedup = runtime::speedup(samples.front(), samples[index]);
    confirmation.empty_microseconds = state.empty_microseconds;
    confirmation.warm_l2 = setup_.gpu->has_warm_l2();
    record_measurements(finalist);
    finalists.push_back(std::move(finalist));
  }
} catch (const VariantFailure& failure) {
  // They ran in turns, so there is no telling which one failed.
  for (const Finalist& finalist : std::exchange(finalists, {})) {
    variant_of(search, finalist.recipe)
        .fail({failure.status(), std::string("while the finalists were timed: ") + failure.what()});
  }
}

}  // namespace autotune::tuner

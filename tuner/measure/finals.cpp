#include "tuner/measure/finals.h"

#include <algorithm>
#include <future>
#include <utility>

#include "tuner/launch/symbols.h"

namespace autotune::tuner {
namespace {

using rewriter::DiffKind;

constexpr std::size_t kMostFinalists = 3;

// nvcc takes seconds, so lesser variants are tried in place of failed ones for only this long.
constexpr Seconds kRetryTime{10};

constexpr SamplePlan kConfirming{.least_rounds = 15, .most_rounds = 201, .seconds = 0.6};

}  // namespace

Binary original_binary(const FileBuild& build, const rewriter::KernelInfo& kernel) {
  const CompiledKernel* compiled = find_kernel(build.kernels, kernel.signature);
  if (compiled == nullptr) {
    throw rewriter::InputError("nvcc's build of the file has no kernel " + kernel.signature +
                               "; a template must be launched or instantiated in the file");
  }
  return {build.cubin, compiled->mangled};
}

Finals::Finals(const Setup& setup) : setup_(setup), original_(original_binary(setup.original, setup.kernel.info())) {}

std::vector<Finalist> Finals::run(std::span<const std::size_t> ranked, SearchResult& search) {
  std::vector<Finalist> finalists;
  for (const Stopwatch stopwatch; finalists.empty() && !ranked.empty() && stopwatch.elapsed() < kRetryTime;) {
    const auto wave = ranked.first(std::min(ranked.size(), setup_.gpu != nullptr ? kMostFinalists : 1));
    ranked = ranked.subspan(wave.size());
    std::vector<std::future<Finalist>> builds;
    for (const std::size_t index : wave) {
      builds.push_back(std::async(std::launch::async, &Finals::build, this, search.variants[index].recipe));
    }
    for (std::size_t i = 0; i < wave.size(); ++i) {
      try {
        Finalist finalist = builds[i].get();
        if (setup_.gpu != nullptr) finalist.confirmation = Finalist::Confirmation{verify(finalist)};
        finalists.push_back(std::move(finalist));
      } catch (const rewriter::Refused& refused) {
        search.refusals.insert(refused.refusal());
      } catch (const VariantFailure& failure) {
        search.variants[wave[i]].fail({failure.status(), std::string("in the patched file: ") + failure.what()});
      }
    }
  }
  if (setup_.gpu == nullptr || finalists.empty()) return finalists;
  try {
    time(finalists);
  } catch (const VariantFailure& failure) {
    // They ran in turns, so there is no telling which one failed.
    for (const Finalist& finalist : std::exchange(finalists, {})) {
      std::ranges::find(search.variants, finalist.recipe, &Variant::recipe)
          ->fail({failure.status(), std::string("while the finalists were timed: ") + failure.what()});
    }
  }
  return finalists;
}

Finalist Finals::build(const rewriter::Recipe& recipe) const {
  const rewriter::KernelInfo& info = setup_.kernel.info();
  const rewriter::DeviceCode code = setup_.kernel.device_code(recipe, setup_.launch);
  Finalist finalist{.recipe = recipe, .binary = {.rule = code.rule}};
  if (code.allows_in_place) {
    try {
      finalist.patch = setup_.kernel.patch(recipe, DiffKind::kInPlace);
      const FileBuild built = build_file(finalist.patch, Contraction::kFused);
      const std::optional<std::string> hazard = in_place_hazard(setup_.original.kernels, built.kernels, info);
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
  if (setup_.keep_launch) {
    throw rewriter::Refused({recipe.back().rewrite, info.place,
                             "needs a guarded diff, which --keep-launch rules out: " + finalist.why_guarded});
  }
  finalist.patch = setup_.kernel.patch(recipe, DiffKind::kGuarded);
  const FileBuild built = build_file(finalist.patch, Contraction::kFused);
  return finish(std::move(finalist), built);
}

Finalist Finals::finish(Finalist finalist, const FileBuild& build) const {
  const CompiledKernel& compiled = kernel_in(build, finalist.patch);
  finalist.binary.cubin = build.cubin;
  finalist.binary.kernel = compiled.mangled;
  finalist.resources = compiled.resources;
  finalist.diff = make_diff(setup_.workspace, finalist.patch.files, std::filesystem::current_path());
  return finalist;
}

FileBuild Finals::build_file(const rewriter::Patch& patch, Contraction contraction) const {
  return setup_.nvcc.build_patched(setup_.kernel.files(), patch.files, contraction);
}

const CompiledKernel& Finals::kernel_in(const FileBuild& build, const rewriter::Patch& patch) const {
  for (const CompiledKernel& kernel : build.kernels) {
    if (patch.tuned_kernel.empty() ? has_name(kernel.mangled, setup_.kernel.info().signature)
                                   : has_unqualified_name(kernel.mangled, patch.tuned_kernel)) {
      return kernel;
    }
  }
  throw VariantFailure(Status::kCompileError, "nvcc did not compile the tuned kernel");
}

Match Finals::verify(const Finalist& finalist) {
  const auto unfused = [&](const rewriter::Patch& patch, const LaunchRule& rule) {
    const FileBuild built = build_file(patch, Contraction::kUnfused);
    return Binary{built.cubin, kernel_in(built, patch).mangled, rule};
  };
  return setup_.gpu->verify(original_, finalist.binary, [&] {
    auto variant = std::async(std::launch::async, [&] { return unfused(finalist.patch, finalist.binary.rule); });
    if (!unfused_original_) unfused_original_ = unfused({}, {});
    return std::pair(*unfused_original_, variant.get());
  });
}

void Finals::time(std::vector<Finalist>& finalists) const {
  std::vector<Binary> binaries{original_};
  for (const Finalist& finalist : finalists) binaries.push_back(finalist.binary);
  const Samples samples = setup_.gpu->time(binaries, kConfirming);
  for (std::size_t i = 0; i < finalists.size(); ++i) {
    Finalist::Confirmation& confirmation = *finalists[i].confirmation;
    confirmation.original_microseconds = runtime::estimate(samples.front());
    confirmation.microseconds = runtime::estimate(samples[i + 1]);
    confirmation.speedup = runtime::speedup(samples.front(), samples[i + 1]);
  }
}

}  // namespace autotune::tuner

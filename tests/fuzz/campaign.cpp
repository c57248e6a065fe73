#include "tests/fuzz/campaign.h"

#include <fmt/format.h>
#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "runtime/compiler.h"
#include "tests/fuzz/launches.h"
#include "tests/support/files.h"
#include "tests/support/paths.h"

namespace autotune::fuzz {
namespace {

// Some rewrites have a fallback inside the kernel. What the run did to memory shows whether it got past that.
bool took_tuned_path(const Patched& variant, const std::string& form, const Agreement& run) {
  if (variant.is_guarded && !run.ran_tuned_kernel) return false;
  if (form == "accumulate") return run.has_fewer_stores;
  if (form == "spread") return run.stores_in_more_blocks;
  if (form == "prefetch" || form == "hoist" || form == "sink") return run.has_other_order;
  if (form == "stage") return run.reads_more_shared;
  return !form.starts_with("vectorize") || form == "vectorize(shared)" || run.has_more_packs;
}

// What one pair did in all its settings.
class Pair {
 public:
  explicit Pair(const Patched& variant) : variant_(variant) {
    for (const rewriter::Step& step : variant.recipe) by_form_[form_of(step)] = {};
    if (by_form_.contains("spread-lanes") && variant.source.find("__shfl_xor_sync(group") != std::string::npos)
      by_form_["spread-lanes(integers)"] = {};
    if (by_form_.contains("spread-lanes") && variant.source.find("__syncthreads") != std::string::npos)
      by_form_[variant.source.find("still fills its shared") != std::string::npos ? "spread-lanes(filling)"
                                                                                  : "spread-lanes(barriers)"] = {};
    if (by_form_.contains("spread-sums(warps)") && variant.source.find("[member][") != std::string::npos)
      by_form_["spread-sums(tiles)"] = {};
    if (by_form_.contains("block-shape") && !by_form_.contains("specialize(block)")) by_form_["block-shape(any)"] = {};
  }

  void add_runs(const Setting& setting, const std::vector<Agreement>& runs) {
    const auto [ran, tuned] = setting.is_other_instance    ? std::pair(kOther, kOtherTuned)
                              : setting.configuration != 0 ? std::pair(kSecond, kSecondTuned)
                                                           : std::pair(kPairs, kTuned);
    for (const Agreement& run : runs) {
      bool is_all_tuned = true;
      for (auto& [form, counts] : by_form_) {
        const bool is_tuned = took_tuned_path(variant_, form, run);
        counts[ran] = 1;
        counts[tuned] |= is_tuned;
        is_all_tuned &= is_tuned;
      }
      all_[ran] = 1;
      all_[tuned] |= is_all_tuned;
      ++all_[kRuns];
      all_[kTunedRuns] += is_all_tuned;
      all_[kOverlappingRuns] += has_overlap(setting.calls[run.launch], setting.buffers.size());
    }
  }

  void add_assertion(const Setting& setting) { all_[setting.is_other_instance ? kOtherAsserted : kSecondAsserted] = 1; }

  void count(const RandomKernel& kernel, Tally& tally) {
    if (all_[kPairs] == 0) return;
    all_[kTemplatePairs] = kernel.settings.back().is_other_instance;
    all_[kInPlacePairs] = !variant_.is_guarded;
    all_[kProposedPairs] = variant_.is_proposed;
    all_[kComposedPairs] = variant_.recipe.size() > 1;
    tally.all += all_;
    for (const auto& [form, counts] : by_form_) tally.by_form[form] += counts;
  }

 private:
  const Patched& variant_;
  Counts all_;
  std::map<std::string, Counts> by_form_;
};

// An in-place diff has no original to go back to. It may stop a build, but not the one that the rewriter was given.
bool may_stop_the_build(const Patched& variant, const RandomKernel& kernel, const Setting& setting) {
  return !variant.is_guarded &&
         (setting.configuration != 0 || (setting.is_other_instance && !kernel.shows_other_instance));
}

// The executor's compiler takes some code that CUDA's do not. Gives the errors.
std::string check_with_nvrtc(const RandomKernel& kernel, const std::string& source, const std::string& name,
                             Tally& tally) {
  // NVRTC has no statement expressions, so the tool gives such a kernel to nvcc.
  if (source.empty() || source.find("({ __typeof__") != std::string::npos) return "";
  ++tally.all[kNvrtcBuilds];
  static const runtime::Compiler compiler({testing::cuda_root()});
  std::vector<std::string> options{"-arch=sm_90", "-default-device", "-Ofc=max",
                                   "-I" + (testing::cuda_root() / "include").string(),
                                   "-I" + (testing::cuda_root() / "include/cccl").string()};
  for (const std::string& define : kernel.settings[0].defines) options.push_back("-D" + define);
  const runtime::Compilation result = compiler.compile(source, name, options);
  return result.succeeded() ? "" : result.log;
}

// With that of the compilers and programs.
long cpu_milliseconds() {
  tms used{};
  times(&used);
  return (used.tms_utime + used.tms_stime + used.tms_cutime + used.tms_cstime) * 1000 / sysconf(_SC_CLK_TCK);
}

}  // namespace

int Case::second_configuration(std::size_t variant) const {
  return 1 + static_cast<int>(variant - 1) % kernel.settings.back().configuration;
}

RandomKernel kernel_of(std::uint64_t seed) {
  Random random(seed);
  RandomKernel kernel = random_kernel(seed, random);
  for (Setting& setting : kernel.settings) setting.calls = random_launches(kernel, setting, random);
  return kernel;
}

Case make_case(std::uint64_t seed) {
  Case made{.kernel = kernel_of(seed)};
  Random random(~seed);
  const testing::TempFolder folder;
  const rewriter::Kernel parsed = rewriter::Kernel::parse({.file = folder.write("kernel.cu", made.kernel.source),
                                                           .defines = made.kernel.settings[0].defines,
                                                           .cuda_root = testing::cuda_root(),
                                                           .clang_resources = testing::clang_resources()},
                                                          made.kernel.entry);
  made.recipes = random_recipes(made.kernel, parsed, random);
  return made;
}

void add_case(const Case& made, std::uint64_t seed, Tally& tally) {
  const auto fault = [&](const std::string& what) { tally.faults.push_back(fmt::format("seed {}, {}", seed, what)); };
  const std::vector<Setting>& settings = made.kernel.settings;
  ++tally.all[kKernels];
  std::ranges::for_each(made.recipes.errors, fault);
  for (const auto& [form, count] : made.recipes.refusals) {
    tally.by_form[form][kRefused] += count;
    tally.all[kRefused] += count;
  }

  std::vector<Variant> variants{{made.kernel.source}};
  for (const Patched& each : made.recipes.applied)
    variants.push_back({each.source, made.second_configuration(variants.size())});
  const std::vector<Verdicts> verdicts = compare(variants, settings);
  for (std::size_t index = 0; index < settings.size(); ++index) {
    const std::vector<std::string>& dropped = verdicts[index].at(0).problems;
    tally.all[kLaunches] += std::ssize(settings[index].calls);
    tally.all[kDroppedLaunches] += std::ssize(dropped);
    for (const std::string& problem : dropped)
      if (problem.find("stopped") != std::string::npos)
        fault(fmt::format("setting {}, the original: {}", index, problem));
  }

  for (std::size_t number = 1; number < variants.size(); ++number) {
    const Patched& variant = made.recipes.applied[number - 1];
    const std::string name = fmt::format("variant {}, {}", number, to_string(variant.recipe));
    Pair pair(variant);
    for (std::size_t index = 0; index < settings.size(); ++index) {
      if (!verdicts[index].contains(number)) continue;
      const Verdict& verdict = verdicts[index].at(number);
      if (verdict.fails_static_assert && may_stop_the_build(variant, made.kernel, settings[index])) {
        pair.add_assertion(settings[index]);
      } else if (verdict.problems.empty()) {
        pair.add_runs(settings[index], verdict.agreements);
      } else {
        fault(fmt::format("{}, setting {}: {}", name, index, verdict.problems[0]));
      }
    }
    pair.count(made.kernel, tally);
    if (const std::string errors = check_with_nvrtc(made.kernel, variant.device_source, variant.device_kernel, tally);
        !errors.empty())
      fault(name + ": " + errors);
  }
  const rewriter::DeviceCode& twin = made.recipes.twin;
  if (const std::string errors = check_with_nvrtc(made.kernel, twin.source, twin.kernel, tally); !errors.empty())
    fault("the last twin: " + errors);
}

void add_seed(std::uint64_t seed, Tally& tally) {
  const long start = cpu_milliseconds();
  tally.seeds.insert(seed);
  try {
    add_case(make_case(seed), seed, tally);
  } catch (const std::runtime_error& error) {
    tally.faults.push_back(fmt::format("seed {}: {}", seed, error.what()));
  }
  tally.all[kCpuMilliseconds] += cpu_milliseconds() - start;
}

}  // namespace autotune::fuzz

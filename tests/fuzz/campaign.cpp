#include "tests/fuzz/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/compiler.h"
#include "tests/fuzz/launches.h"
#include "tests/support/files.h"
#include "tests/support/paths.h"

namespace autotune::fuzz {
namespace {

// Three rewrites have a fallback inside the kernel. What the run did to memory shows whether it got past that.
bool took_tuned_path(const Patched& variant, const std::string& form, const Agreement& run) {
  if (variant.is_guarded && !run.ran_tuned_kernel) return false;
  if (form == "accumulate") return run.has_fewer_stores;
  if (form == "stage") return run.reads_more_shared;
  return !form.starts_with("vectorize") || form == "vectorize(shared)" || run.has_more_packs;
}

void count_pair(const Case& made, const Patched& variant, const std::vector<Agreement>& runs, Tally& tally) {
  std::set<std::string> forms;
  for (const rewriter::Step& step : variant.recipe) forms.insert(form_of(step));
  for (const std::string& form : forms) {
    ++tally.by_form[form].all;
    tally.by_form[form].tuned +=
        std::ranges::any_of(runs, [&](const Agreement& run) { return took_tuned_path(variant, form, run); });
  }
  const long tuned_runs = std::ranges::count_if(runs, [&](const Agreement& run) {
    return std::ranges::all_of(forms, [&](const std::string& form) { return took_tuned_path(variant, form, run); });
  });
  ++tally.pairs.all;
  tally.pairs.tuned += tuned_runs > 0;
  tally.proposed_pairs += variant.is_proposed;
  tally.composed_pairs += variant.recipe.size() > 1;
  tally.runs += std::ssize(runs);
  tally.tuned_runs += tuned_runs;
  tally.overlapping_runs += std::ranges::count_if(
      runs, [&](const Agreement& run) { return has_overlap(made.calls[run.launch], made.kernel.buffers.size()); });
}

// The executor's compiler takes some code that CUDA's do not. Gives the errors.
std::string check_with_nvrtc(const Case& made, const Patched& variant) {
  static const runtime::Compiler compiler({testing::cuda_root()});
  const runtime::Compilation result = compiler.compile(
      variant.device_source, made.kernel.entry,
      {"-arch=sm_90", "-default-device", "-Ofc=max", "-I" + (testing::cuda_root() / "include").string()});
  return result.succeeded() ? "" : result.log;
}

}  // namespace

Case make_case(std::uint64_t seed) {
  Random random(seed);
  Case made{.kernel = random_kernel(seed, random)};
  made.calls = random_launches(made.kernel, random);
  const testing::TempFolder folder;
  const rewriter::Kernel parsed = rewriter::Kernel::parse({.file = folder.write("kernel.cu", made.kernel.source),
                                                           .cuda_root = testing::cuda_root(),
                                                           .clang_resources = testing::clang_resources()},
                                                          made.kernel.entry);
  made.recipes = random_recipes(made.kernel, parsed, random);
  return made;
}

void Tally::add_seed(std::uint64_t seed) try {
  const auto fault = [&](const std::string& what) { faults.push_back(fmt::format("seed {}, {}", seed, what)); };
  const Case made = make_case(seed);
  ++kernels;
  std::ranges::for_each(made.recipes.errors, fault);
  for (const auto& [form, count] : made.recipes.refusals) {
    by_form[form].refused += count;
    pairs.refused += count;
  }

  std::vector<std::string> sources{made.kernel.source};
  for (const Patched& variant : made.recipes.applied) sources.push_back(variant.source);
  const std::vector<Verdict> verdicts = compare(sources, made.kernel.buffers, made.calls);
  launches += std::ssize(made.calls);
  dropped_launches += std::ssize(verdicts[0].problems);
  for (const std::string& problem : verdicts[0].problems)
    if (problem.find("stopped") != std::string::npos) fault("the original: " + problem);

  for (std::size_t index = 1; index < verdicts.size(); ++index) {
    const Patched& variant = made.recipes.applied[index - 1];
    const auto& [agreements, problems] = verdicts[index];
    const std::string name = fmt::format("variant {}, {}: ", index, to_string(variant.recipe));
    if (!problems.empty()) fault(name + problems[0]);
    if (problems.empty() && !agreements.empty()) count_pair(made, variant, agreements, *this);
    if (variant.device_source.empty()) continue;
    ++nvrtc_builds;
    if (const std::string errors = check_with_nvrtc(made, variant); !errors.empty()) fault(name + errors);
  }
} catch (const std::runtime_error& error) {
  faults.push_back(fmt::format("seed {}: {}", seed, error.what()));
}

std::string Tally::summary() const {
  std::string text = "| Step | Pairs | On the tuned path | Refused |\n|---|--:|--:|--:|\n";
  for (const auto& [form, each] : by_form)
    text += fmt::format("| `{}` | {} | {} | {} |\n", form, each.all, each.tuned, each.refused);
  return text +
         fmt::format(
             "| All | {} | {} | {} |\n\n"
             "{} kernels. {} pairs have several steps, {} are the rewriter's proposals, {} were also built by NVRTC.\n"
             "{} runs of variants: {} on the tuned path, {} with overlapping buffers.\n"
             "{} of {} launches dropped, as the original races or reads unwritten shared memory.\n{} faults.\n",
             pairs.all, pairs.tuned, pairs.refused, kernels, composed_pairs, proposed_pairs, nvrtc_builds, runs,
             tuned_runs, overlapping_runs, dropped_launches, launches, faults.size());
}

}  // namespace autotune::fuzz

#include "tuner/project/merge.h"

#include <algorithm>

#include <utility>
#include "tuner/project/combination.h"
#include "tuner/source/earlier_tuning.h"

namespace autotune::tuner {
namespace {

// By rank, but guarded diffs first: they copy a kernel as it was tuned, before an edit in place can change it.
std::vector<KernelSummary*> winners_in_order(Summary& summary) {
  std::vector<KernelSummary*> winners;
  for (const bool is_guarded : {true, false}) {
    for (KernelSummary& row : summary.kernels) {
      if (!row.edited && row.left_out.empty() && !row.result.variants.empty() &&
          row.result.variants.front().is_guarded == is_guarded)
        winners.push_back(&row);
    }
  }
  return winners;
}

// A hundred lines must save half a percent of the program's GPU time. A kernel's own diff stays in its folder.
void pass_over_small_gains(Summary& summary) {
  constexpr double kShareForLine = 0.00005;
  const Plan& plan = *summary.plan;
  if (plan.common_options().least_gain) return;
  for (KernelSummary& row : summary.kernels) {
    const auto saving = [&](const TunedVariant& variant) {
      return plan.profile.percent_of(*row.kernel) / 100 * (1 - 1 / *variant.measured.gain);
    };
    const auto is_worth_it = [&](const TunedVariant& variant) {
      return !variant.measured.gain || !variant.is_guarded ||
             saving(variant) >= kShareForLine * static_cast<double>(variant.diff_lines);
    };
    std::vector<TunedVariant>& variants = row.result.variants;
    if (variants.empty() || !plan.profile.gpu || is_worth_it(variants.front())) continue;
    if (variants.size() > 1) {
      variants.erase(variants.begin());
    } else {
      row.left_out = fmt::format("its {} lines would save only {:.2f}% of the GPU time, and no --min-gain was given",
                                 variants.front().diff_lines, 100 * saving(variants.front()));
    }
  }
}

void add_best_that_fits(Combination& combination, KernelSummary& row) {
  for (const TunedVariant& variant : row.result.variants) {
    try {
      combination.add(*row.kernel, variant);
      row.variant = variant;
      return;
    } catch (const CannotCombine& cause) {
      if (row.left_out.empty()) row.left_out = cause.what();
    }
  }
}

void add_guarded_together(Combination& combination, const std::vector<KernelSummary*>& winners,
                          const std::string& arch) {
  std::vector<KernelSummary*> rows;
  std::vector<Combination::Winner> guarded;
  for (KernelSummary* row : winners) {
    if (row->result.arch != arch || !row->result.variants.front().is_guarded) continue;
    rows.push_back(row);
    guarded.push_back({row->kernel, &row->result.variants.front()});
  }
  if (guarded.size() < 2 || !combination.add_together(guarded)) return;
  for (KernelSummary* row : rows) row->variant = row->result.variants.front();
}

std::vector<rewriter::FileChange> changes_of_winners(Workspace& workspace, const Cache& cache, Summary& summary) {
  const std::vector<KernelSummary*> winners = winners_in_order(summary);
  if (winners.empty()) return {};
  const std::string arch = winners.front()->result.arch;
  Combination combination(workspace, cache, *summary.plan, arch);
  for (const KernelSummary* row : winners) combination.start_original(row->kernel->unit);
  add_guarded_together(combination, winners, arch);
  for (KernelSummary* row : winners) {
    if (row->variant) continue;
    if (row->result.arch == arch) {
      add_best_that_fits(combination, *row);
    } else {
      row->left_out = fmt::format("it was tuned for {}, and the diff is for {}", row->result.arch, arch);
    }
  }
  std::ranges::copy(combination.notes(), std::back_inserter(summary.notes));
  for (KernelSummary& row : summary.kernels) {
    row.tuned_kernel = combination.tuned_kernel_of(*row.kernel);
    if (row.variant || !combination.alters(*row.kernel)) continue;
    summary.notes.push_back(
        fmt::format("The diff also changes the machine code of {}, which was not timed with it.", row.kernel->name));
  }
  return combination.changes();
}

}  // namespace

Summary collect_results(const std::filesystem::path& out, const Plan& plan) {
  Summary summary{.plan = &plan, .notes = plan.profile.notes};
  std::size_t tasks = 0;
  for (const ProfiledKernel& kernel : plan.profile.kernels) {
    KernelSummary& row = summary.kernels.emplace_back(&kernel);
    if (!kernel.passed_over.empty()) continue;
    row.task = ++tasks;
    row.result = read_result(out, plan, kernel);
    row.edited = first_edited(plan.profile.sources.at(kernel.unit));
  }
  return summary;
}

std::vector<rewriter::FileChange> settings_of(const Plan& plan) {
  Options options = plan.common_options();
  const std::vector<Parameter> settings = std::exchange(options.settings, {});
  if (settings.empty()) return {};
  const Space space = space_of(settings, cuda_units(options, options.source.arch));
  return space.changes_for(space.all().front());
}

std::vector<rewriter::FileChange> combine_winners(Workspace& workspace, const Cache& cache, Summary& summary) {
  pass_over_small_gains(summary);
  std::vector<rewriter::FileChange> changes =
      chained(settings_of(*summary.plan), changes_of_winners(workspace, cache, summary));
  std::vector<rewriter::FileChange> edits = changes;
  std::erase_if(edits, [](const rewriter::FileChange& change) { return change.before == change.after; });
  if (edits.empty()) return {};
  summary.diff = make_diff(workspace, edits, std::filesystem::current_path());
  return changes;
}

}  // namespace autotune::tuner

#include "tuner/project/merge.h"

#include <algorithm>

#include "tuner/project/combination.h"

namespace autotune::tuner {
namespace {

// By rank, but guarded diffs first: they copy a kernel as it was tuned, before an edit in place can change it.
std::vector<KernelSummary*> winners_in_order(Summary& summary) {
  std::vector<KernelSummary*> winners;
  for (const bool is_guarded : {true, false}) {
    for (KernelSummary& row : summary.kernels) {
      if (!row.edited && !row.result.variants.empty() && row.result.variants.front().is_guarded == is_guarded)
        winners.push_back(&row);
    }
  }
  return winners;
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

std::vector<rewriter::FileChange> combine_winners(Workspace& workspace, const Cache& cache, Summary& summary) {
  const std::vector<KernelSummary*> winners = winners_in_order(summary);
  if (winners.empty()) return {};
  const std::string arch = winners.front()->result.arch;
  Combination combination(workspace, cache, *summary.plan, arch);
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
  for (const KernelSummary& row : summary.kernels) {
    if (row.variant || !combination.alters(*row.kernel)) continue;
    summary.notes.push_back(
        fmt::format("The diff also changes the machine code of {}, which was not timed with it.", row.kernel->name));
  }
  if (combination.changes().empty()) return {};
  summary.diff = make_diff(workspace, combination.changes(), std::filesystem::current_path());
  return combination.changes_and_sources();
}

}  // namespace autotune::tuner

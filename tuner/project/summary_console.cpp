#include <algorithm>

#include "tuner/project/summary.h"
#include "tuner/report/terminal.h"

namespace autotune::tuner {
namespace {

// A library's templates have names of a thousand letters, and one template's instances differ at their ends. Namesakes
// get their files' names.
std::string label_of(const ProfiledKernel& kernel, const Profile& profile) {
  constexpr std::size_t kStart = 15;
  constexpr std::size_t kEnd = 30;
  std::string name = kernel.name;
  if (name.size() > kStart + 3 + kEnd) name.replace(kStart, name.size() - kStart - kEnd, "...");
  if (kernel.unit.empty() || std::ranges::count(profile.kernels, kernel.name, &ProfiledKernel::name) == 1) return name;
  return fmt::format("{} ({})", name, std::filesystem::path(kernel.unit).filename().string());
}

// Small kernels can be hundreds.
bool is_shown(const KernelSummary& row, std::size_t rank) {
  constexpr std::size_t kMostRows = 20;
  return row.task > 0 || rank < kMostRows;
}

Table kernels_table(const Summary& summary) {
  const Profile& profile = summary.plan->profile;
  Table table{.header = {"Kernel", "result"}, .text_columns = 2};
  if (profile.gpu) table.header.insert(table.header.end(), {"share", "launches", "ms"});
  if (summary.plan->needs_gpu) table.header.emplace_back("speed-up");
  for (std::size_t rank = 0; const KernelSummary& row : summary.kernels) {
    if (!is_shown(row, rank++)) continue;
    const ProfiledKernel& kernel = *row.kernel;
    std::vector<std::string> cells{label_of(kernel, profile), row.status()};
    if (profile.gpu) {
      cells.insert(cells.end(), {fmt::format("{:.1f}%", profile.percent_of(kernel)), std::to_string(kernel.launches),
                                 fmt::format("{:.3f}", kernel.microseconds / 1000)});
    }
    if (summary.plan->needs_gpu)
      cells.push_back(row.variant ? fmt::format("{:.2f}x", row.variant->speedup.value_or(1)) : "");
    table.rows.push_back(std::move(cells));
  }
  if (const std::size_t hidden = summary.kernels.size() - table.rows.size(); hidden > 0)
    table.legend = fmt::format("{} smaller kernels are only in project.json.", hidden);
  return table;
}

std::string verdict_of(const Summary& summary) {
  const std::size_t count = summary.kernels_in_diff();
  const std::string kernels = fmt::format("{} kernel{}", count, count == 1 ? "" : "s");
  if (count == 0) return "No change.";
  const std::optional<double> after = summary.projected_microseconds();
  if (!after)
    return fmt::format("The diff rewrites {} as the static model suggests. Nothing was run or timed.", kernels);
  return fmt::format(
      "The diff speeds up {}. Projected GPU time: {:.3f} ms in place of {:.3f} ms, or {:.2f}x faster. That is a "
      "projection from each kernel's speed-up on one launch: the patched program was not run.",
      kernels, *after / 1000, summary.plan->profile.microseconds() / 1000, *summary.projected_speedup());
}

}  // namespace

void print_summary(std::ostream& out, const Summary& summary) {
  Terminal terminal(out, wants_colour());
  terminal.table(kernels_table(summary));
  terminal.text("\n");
  for (std::size_t rank = 0; const KernelSummary& row : summary.kernels) {
    if (!is_shown(row, rank++) || row.status() == kNegligible) continue;
    std::string text = label_of(*row.kernel, summary.plan->profile) + ": ";
    if (row.variant)
      text += fmt::format("{}, {}. ", row.variant->recipe, row.variant->is_guarded ? "guarded" : "in place");
    if (const auto errors = row.variant ? row.variant->errors : std::nullopt)
      text +=
          fmt::format("Sums are reordered: errors of up to {:.1f} ulp, from {:.1f}. ", errors->tuned, errors->original);
    text += row.reason();
    if (!row.variant && !row.result.folder.empty()) text += fmt::format(" (see {})", row.result.folder.string());
    terminal.text("  " + text.substr(0, text.find_last_not_of(". ") + 1) + '\n');
  }
  terminal.text("\n");
  for (const std::string& note : summary.notes) terminal.text(note + '\n');
  terminal.paragraph(verdict_of(summary));
}

std::string describe(const TaskResult& result) {
  if (result.state != TaskResult::State::kFinished) return "not tuned: " + result.reason;
  if (result.variants.empty()) return "no change: " + result.reason;
  const TunedVariant& best = result.variants.front();
  return (best.speedup ? fmt::format("{:.2f}x faster: ", *best.speedup) : "unmeasured: ") + best.recipe;
}

}  // namespace autotune::tuner

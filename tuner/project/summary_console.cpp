#include <algorithm>

#include <set>
#include "tuner/project/summary.h"
#include "tuner/report/terminal.h"

namespace autotune::tuner {
namespace {

// A library's templates have names of a thousand letters, and one template's instances mostly differ at their ends.
std::string shortened(std::string name) {
  constexpr std::size_t kStart = 15;
  constexpr std::size_t kEnd = 30;
  if (name.size() > kStart + 3 + kEnd) name.replace(kStart, name.size() - kStart - kEnd, "...");
  return name;
}

// Namesakes get their files' names. Those that still read alike get their ranks.
std::string label_of(const ProfiledKernel& kernel, const Profile& profile) {
  const auto plain_label = [&](const ProfiledKernel& each) {
    if (each.unit.empty() || std::ranges::count(profile.kernels, each.name, &ProfiledKernel::name) == 1)
      return shortened(each.name);
    return fmt::format("{} ({})", shortened(each.name), std::filesystem::path(each.unit).filename().string());
  };
  std::string label = plain_label(kernel);
  if (std::ranges::count(profile.kernels, label, plain_label) == 1) return label;
  return fmt::format("{} #{}", label, &kernel - profile.kernels.data() + 1);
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
  if (summary.comparison) table.header.emplace_back("in the program");
  for (std::size_t rank = 0; const KernelSummary& row : summary.kernels) {
    if (!is_shown(row, rank++)) continue;
    const ProfiledKernel& kernel = *row.kernel;
    std::vector<std::string> cells{label_of(kernel, profile), row.status()};
    if (profile.gpu) {
      cells.insert(cells.end(), {fmt::format("{:.1f}%", profile.percent_of(kernel)), std::to_string(kernel.launches),
                                 fmt::format("{:.3f}", kernel.microseconds / 1000)});
    }
    if (summary.plan->needs_gpu)
      cells.push_back(row.variant ? fmt::format("{:.2f}x", row.variant->measured.gain.value_or(1)) : "");
    if (summary.comparison) cells.push_back(row.gain_in_program ? fmt::format("{:.2f}x", *row.gain_in_program) : "");
    table.rows.push_back(std::move(cells));
  }
  if (const std::size_t hidden = summary.kernels.size() - table.rows.size(); hidden > 0)
    table.legend = fmt::format("{} smaller kernels are only in project.json.", hidden);
  return table;
}

}  // namespace

void print_summary(std::ostream& out, const Summary& summary) {
  Terminal terminal(out, wants_colour());
  terminal.table(kernels_table(summary));
  terminal.text("\n");
  std::set<std::string> told;  // why kernels have no source
  for (std::size_t rank = 0; const KernelSummary& row : summary.kernels) {
    if (!is_shown(row, rank++) || row.status() == kNegligible) continue;
    std::string text = label_of(*row.kernel, summary.plan->profile) + ": ";
    if (row.status() == kNoSource) {
      if (!told.insert(row.reason()).second) continue;
      const auto alike = std::ranges::count(summary.kernels, row.reason(), &KernelSummary::reason);
      if (alike > 1) text.insert(text.size() - 2, fmt::format(" and {} more", alike - 1));
    }
    if (row.variant)
      text += fmt::format("{}, {}. ", row.variant->recipe, row.variant->is_guarded ? "guarded" : "in place");
    if (const auto errors = row.variant ? row.variant->measured.errors : std::nullopt)
      text +=
          fmt::format("Sums are reordered: errors of up to {:.1f} ulp, from {:.1f}. ", errors->tuned, errors->original);
    text += row.reason();
    if (!row.variant && !row.result.folder.empty()) text += fmt::format(" (see {})", row.result.folder.string());
    terminal.text("  " + text.substr(0, text.find_last_not_of(". ") + 1) + '\n');
  }
  terminal.text("\n");
  for (const std::string& note : summary.notes) terminal.text(note + '\n');
  terminal.paragraph(summary.verdict());
}

std::string describe(const TaskResult& result) {
  if (result.state != TaskResult::State::kFinished) return "not tuned: " + result.reason;
  if (result.variants.empty()) return (result.has_other_gain ? "" : "no change: ") + result.reason;
  const TunedVariant& best = result.variants.front();
  return (best.measured.gain ? fmt::format("{:.2f}x faster: ", *best.measured.gain) : "unmeasured: ") + best.recipe;
}

}  // namespace autotune::tuner

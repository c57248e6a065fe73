#include "tuner/report/wording.h"

#include <fmt/format.h>

#include <cctype>

#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

std::string describe_gain(const JudgedFinding& finding) {
  if (const std::optional<double> gain = finding.measured_gain()) {
    std::string text = fmt::format("{:.2f}x, measured with {}", *gain, rewriter::to_string(finding.cure->recipe));
    if (const int others = finding.cure->others; others > 0)
      text += fmt::format(", which also mends {} other finding{}", others, others == 1 ? "" : "s");
    return text + (*gain < kWorthwhileGain ? ". It is not worth fixing while something else bounds the kernel." : ".");
  }
  if (const std::optional<double> gain = finding.estimated_gain) {
    if (*gain < kWorthwhileGain)
      return "Next to none, by an estimate from the counters: something else bounds the kernel.";
    return fmt::format("About {:.{}f}x, by an estimate from the counters. No variant has tested it by itself.", *gain,
                       *gain < 9.95 ? 1 : 0);
  }
  if (!finding.modelled_share) return "";
  const double percent = std::min(99.0, 100 * *finding.modelled_share);
  return fmt::format("Not measured. By the model's estimate it wastes {}{} of the kernel's work.",
                     finding.is_open ? "up to " : "", percent < 1 ? "under 1%" : fmt::format("{:.0f}%", percent));
}

std::string what_first(const Report& report) {
  const Explanation& explanation = report.explanation;
  if (!explanation.findings.empty() && !explanation.findings.front().is_note) {
    const rewriter::Finding::Site& site = explanation.findings.front().sites.front();
    return fmt::format("{}: {} ({}).", report.winner() ? "Its costliest fault" : "Fix first", site.message,
                       describe(site.where.place));
  }
  if (report.winner() || (explanation.bound && explanation.bound->is_at_memory_limit)) return "";
  if (!explanation.bound && std::ranges::count(explanation.findings, true, &JudgedFinding::is_open) > 0)
    return "No fault is certain. Some lines depend on data, which only the counters of a GPU can settle.";
  return explanation.findings.empty() ? "No line shows a fault that the model knows."
                                      : "No finding is worth fixing by itself.";
}

}  // namespace

std::vector<std::pair<std::string, std::string>> details_of(const JudgedFinding& finding) {
  const bool is_untimed = finding.cure && !finding.cure->gain;
  std::vector<std::pair<std::string, std::string>> details{
      {"why", finding.cause},
      {"counters", finding.evidence},
      {"fix", finding.is_note && finding.is_open ? "" : finding.advice},
      {"try", is_untimed ? fmt::format("--recipe '{}', which mends it in the model.",
                                       rewriter::to_string(finding.cure->recipe))
                         : ""},
      {"gain", describe_gain(finding)}};
  std::erase_if(details, [](const auto& detail) { return detail.second.empty(); });
  return details;
}

std::vector<std::string> summary_of(const Report& report) {
  const Explanation& explanation = report.explanation;
  std::vector<std::string> lines;
  if (const auto& time = report.original_microseconds; time && !report.winner()) {
    lines.push_back(fmt::format("{} takes {:.1f} us with a {} L2 (95% interval {:.1f} to {:.1f}).", report.entry,
                                time->median, report.warm_l2 ? "warm" : "cold", time->low, time->high));
  }
  if (explanation.bound) {
    std::string text = explanation.bound->text;
    if (report.winner())
      text.replace(0, 1, "The original is " + std::string(1, static_cast<char>(std::tolower(text[0]))));
    lines.push_back(text);
  } else if (report.explains_only) {
    lines.emplace_back(
        report.gpu ? "Without counters, what bounds it is not known."
                   : "Nothing was run, so the findings are the model's, and what bounds the kernel is not known.");
  }
  if (std::string first = what_first(report); !first.empty()) lines.push_back(std::move(first));
  return lines;
}

std::string describe_occupancy(const Report& report) {
  const std::optional<Occupancy>& occupancy = report.explanation.occupancy;
  if (!occupancy) return "";
  std::string text = fmt::format("{} of a multiprocessor's {} warps fit ({:.0f}%)", occupancy->warps,
                                 occupancy->most_warps, occupancy->percent());
  if (!occupancy->limit.empty()) text += fmt::format(", limited by {}: {}", occupancy->limit, occupancy->reason);
  if (report.explanation.omits_dynamic_shared)
    text += ". That leaves out dynamic shared memory, whose size --shared-bytes can give";
  const Counters counters(report.counters_before);
  if (counters.has("occupancy_percent"))
    text += fmt::format(". The kernel reaches {:.0f}% on average", counters["occupancy_percent"]);
  return text + ".";
}

std::vector<Unit> busy_units(const Report& report) {
  const Counters before(report.counters_before);
  const Counters after(report.counters_after);
  std::vector<Unit> busy;
  for (const Unit& unit : units()) {
    const bool is_busiest = report.explanation.bound && report.explanation.bound->busiest.counter == unit.counter;
    if (before.has(unit.counter) &&
        (is_busiest || std::max(before[unit.counter], after[unit.counter]) >= unit.shown_from))
      busy.push_back(unit);
  }
  return busy;
}

const char* name_of(rewriter::Memory memory) {
  switch (memory) {
    case rewriter::Memory::kGlobal: return "global";
    case rewriter::Memory::kShared: return "shared";
    case rewriter::Memory::kConstant: return "constant";
    case rewriter::Memory::kLocal: return "local";
  }
  return "";
}

}  // namespace autotune::tuner

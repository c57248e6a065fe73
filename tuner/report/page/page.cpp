#include "tuner/report/page/page.h"

#include <sstream>

#include "rewriter/stable_sort.h"
#include "tuner/report/console.h"
#include "tuner/report/page/parts.h"
#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

constexpr std::size_t kMostAccesses = 60;

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);)
    lines.push_back(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
  return lines;
}

std::string headline_of(const Report& report) {
  const Explanation& explanation = report.explanation;
  if (report.parameters_diff) {
    return fmt::format(
        "{:.2f}× faster with other constants{}", report.parameters->gain_of(*report.parameters->chosen),
        report.winner() ? fmt::format(", and {:.2f}× on top", report.winner()->confirmation->speedup.median) : "");
  }
  if (const Finalist* winner = report.winner())
    return fmt::format("{:.2f}× faster", winner->confirmation->speedup.median);
  if (report.withheld) return fmt::format("{:.2f}× is within reach, but not as a diff", report.withheld->speedup);
  if (!report.passed_over.empty()) {
    const Finalist& best = report.finalists[report.passed_over.front()];
    return fmt::format("{:.2f}× faster, but for {} lines", best.confirmation->speedup.median, best.diff.changed_lines);
  }
  if (explanation.bound && explanation.bound->is_at_memory_limit) return "At the memory limit: nothing to gain";
  if (!report.explains_only) return report.gpu ? "No change" : "Not measured";
  const auto faults = std::ranges::count(explanation.findings, false, &JudgedFinding::is_note);
  return faults == 0 ? "No clear fault" : fmt::format("{} thing{} to fix", faults, faults == 1 ? "" : "s");
}

Html verdict_part(const Report& report) {
  Html text;
  if (!report.explains_only) {
    for (const std::string& line : lines_of(describe_verdict(report))) text += html("<p>{}</p>", line);
    text += html("<hr>");
  }
  for (const std::string& line : summary_of(report)) text += html("<p>{}</p>", line);
  for (const std::string& note : report.notes) text += html("<p class='legend'>{}</p>", note);
  return html("<section id='verdict' class='{}'><h2>{}</h2>{}</section>\n", report.outcome(), headline_of(report),
              text);
}

Html diff_part(const Report& report) {
  if (!report.chosen) return report.diff() != nullptr ? diff_listing(report.diff()->text) : Html{};
  return html("<p class='legend'>{}</p>{}",
              report.choice()->guarded()
                  ? "The original kernel stays. A host function checks each launch, and picks it or the tuned one."
                  : "It edits the kernel in place, and no launch changes.",
              diff_listing(report.choice()->diff.text));
}

Html refusals_part(const Report& report) {
  Table table{.header = {"Where", "rewrite", "why not"},
              .legend = "Rewrites that could not be shown to be right here, and so were not tried.",
              .text_columns = 3};
  std::vector<rewriter::Refusal> refusals(report.search.refusals.begin(), report.search.refusals.end());
  rewriter::sort_stably(refusals, &rewriter::Refusal::place);
  for (const auto& [rewrite, place, reason] : refusals) table.rows.push_back({describe(place), rewrite, reason});
  return table_of(table);
}

}  // namespace

std::string page_of(const Report& report) {
  const Explanation& explanation = report.explanation;
  Html source = findings_part(explanation);
  source += source_part(explanation);
  Html traffic = table_of(totals_table(report));
  traffic += table_of(accesses_table(explanation, kMostAccesses));
  Html limits = limits_part(report);
  if (explanation.occupancy) limits += html("<p><b>Occupancy of the original.</b> {}</p>", describe_occupancy(report));

  Html body = verdict_part(report);
  body += section("source", "Findings and source", source);
  body += section("banks", "Lanes against banks", banks_part(explanation));
  if (report.parameters) body += section("constants", "Your own constants", table_of(report.parameters->table()));
  body += section("variants", "Variants", variants_part(report));
  body += section("counters", "Hardware counters", table_of(counters_table(report)));
  body += section("limits", "Distance to the limits", limits);
  body += section("traffic", "Memory traffic of the original", traffic);
  body += section("diff", report.gpu ? "The diff" : "The diff, unmeasured", diff_part(report));
  body += section("refusals", "Refusals", refusals_part(report));

  return whole_page(
      report.entry,
      fmt::format("{} · {} · {} ({} launch)", report.file.string(),
                  report.gpu.value_or("compiled for " + report.arch + ", not run"), describe(report.launch),
                  report.launch_source == "spec" ? "given" : report.launch_source),
      body);
}

std::string whole_page(const std::string& title, const std::string& legend, const Html& body) {
  return html(R"(<!DOCTYPE html>
<html lang='en'><head><meta charset='utf-8'>
<meta http-equiv='Content-Security-Policy' content="default-src 'none'; style-src 'unsafe-inline'">
<meta name='viewport' content='width=device-width, initial-scale=1'>
<title>{0} · cuda-autotune</title>
<style>{1}</style></head>
<body><header><h1>{0}</h1><p class='legend'>{2}</p></header>
<main>{3}</main></body></html>
)",
              title, Html{std::string(kStyle)}, legend, body)
      .markup;
}

Html diff_listing(const std::string& diff) {
  Html lines;
  for (const std::string& line : lines_of(diff)) {
    const bool is_header = line.starts_with("@@") || line.starts_with("--- a/") || line.starts_with("+++ b/");
    lines += html("<span class='{}'>{}\n</span>",
                  is_header               ? "hunk"
                  : line.starts_with('+') ? "added"
                  : line.starts_with('-') ? "removed"
                                          : "kept",
                  line);
  }
  return html("<pre class='diff'>{}</pre>", lines);
}

}  // namespace autotune::tuner

#include "tuner/report/console_diagnosis.h"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <span>

namespace autotune::tuner {
namespace {

constexpr std::size_t kMostFindings = 8;
constexpr std::size_t kMostSites = 3;
constexpr std::size_t kMostRemarks = 4;
constexpr std::size_t kMostAccesses = 10;

template <class Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

void print_rest(Terminal& terminal, std::size_t all, std::size_t most, std::string_view what) {
  if (all > most) terminal.text(fmt::format("  and {} more {} in report.html\n", all - most, what));
}

// The sentences that have not been said yet.
std::string unsaid(const std::string& text, std::set<std::string>& said) {
  std::string rest;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 2) {
    end = std::min(text.find(". ", start), text.size() - 1);
    if (const auto [sentence, is_new] = said.insert(text.substr(start, end + 1 - start)); is_new)
      rest += *sentence + ' ';
  }
  return rest;
}

void print_findings(Terminal& terminal, const Explanation& explanation) {
  if (!explanation.findings.empty()) terminal.heading("Findings, in the order to fix them");
  std::set<std::string> said;
  for (const JudgedFinding& finding : first_of(explanation.findings, kMostFindings)) {
    if (&finding != explanation.findings.data()) terminal.text("\n");
    for (const rewriter::Finding::Site& site : first_of(finding.sites, kMostSites))
      terminal.diagnostic(site.where, !finding.is_note, fmt::format("{} [{}]", site.message, finding.kind_name()));
    print_rest(terminal, finding.sites.size(), kMostSites, "like these");
    for (const auto& [label, text] : details_of(finding))
      terminal.paragraph(label == "why" ? unsaid(text, said) : text, fmt::format("{:>10}: ", label));
  }
  print_rest(terminal, explanation.findings.size(), kMostFindings, "findings");

  if (!explanation.remarks.empty()) terminal.text("\n");
  for (const rewriter::Remark& remark : first_of(explanation.remarks, kMostRemarks))
    terminal.diagnostic(remark.where, false, remark.message);
  print_rest(terminal, explanation.remarks.size(), kMostRemarks, "notes");
}

std::string meter(double percent) {
  constexpr int kCells = 20;
  const auto filled = static_cast<std::size_t>(std::lround(std::clamp(percent, 0.0, 100.0) * kCells / 100));
  return fmt::format("{:.<{}} {:3.0f}%", std::string(filled, '#'), kCells, percent);
}

Table limits_table(const Report& report) {
  Table table{.header = {"Share of the peak", "original"}, .text_columns = 3};
  if (!report.counters_after.empty()) table.header.emplace_back("tuned");
  for (const Unit& unit : busy_units(report)) {
    table.rows.push_back({unit.label, meter(Counters(report.counters_before)[unit.counter])});
    if (!report.counters_after.empty())
      table.rows.back().push_back(meter(Counters(report.counters_after)[unit.counter]));
  }
  return table;
}

}  // namespace

void print_top_findings(Terminal& terminal, const Report& report) {
  constexpr std::size_t kTopFindings = 3;
  const std::vector<JudgedFinding>& findings = report.explanation.findings;
  if (!findings.empty()) terminal.text("\n");
  for (const JudgedFinding& finding : first_of(findings, kTopFindings)) {
    const rewriter::Finding::Site& site = finding.sites.front();
    terminal.diagnostic_line(site.where, !finding.is_note, fmt::format("{} [{}]", site.message, finding.kind_name()));
  }
  print_rest(terminal, findings.size(), kTopFindings, "findings");
}

void print_diagnosis(Terminal& terminal, const Report& report) {
  print_findings(terminal, report.explanation);
  terminal.table(accesses_table(report.explanation, kMostAccesses));
  terminal.table(totals_table(report));
  if (report.explanation.occupancy) {
    terminal.heading("Occupancy");
    terminal.paragraph(describe_occupancy(report), "  ");
  }
  terminal.table(limits_table(report));
  terminal.table(counters_table(report));
}

}  // namespace autotune::tuner

#include "rewriter/findings/findings.h"

#include <fmt/format.h>

#include <cmath>

#include "rewriter/stable_sort.h"

namespace autotune::rewriter {

void Findings::add(Finding::Kind kind, const AccessLoad& load, double waste, Words words) {
  if (workload_.matters(load.runs, waste)) entries_.push_back({kind, &load, waste, std::move(words)});
}

std::vector<Finding> Findings::take() {
  sort_stably(entries_, &Entry::waste, std::greater());
  std::vector<Finding> findings;
  for (const auto& [kind, load, waste, words] : entries_) {
    const AccessFigures& figures = load->figures;
    auto finding = std::ranges::find_if(findings, [&](const Finding& each) {
      return each.kind == kind && each.is_open == figures.is_open &&
             (words.is_for_whole_kernel ? each.advice == words.advice : each.name() == figures.name);
    });
    if (finding == findings.end())
      finding = findings.insert(
          finding, {.kind = kind, .cause = words.cause, .advice = words.advice, .is_open = figures.is_open});

    double work_of_its_kind = 0;
    for (const AccessLoad& other : workload_.accesses)
      if (other.figures.memory == figures.memory) work_of_its_kind += other.work();
    finding->waste += waste;
    finding->part = std::min(1.0, finding->waste / work_of_its_kind);
    finding->accesses.push_back(figures);
    const auto is_same = [&](const Finding::Site& site) {
      return site.where.place == figures.where.place && site.name == figures.name;
    };
    if (std::ranges::none_of(finding->sites, is_same))
      finding->sites.push_back({figures.where, figures.name, words.message});
  }
  std::ranges::move(whole_, std::back_inserter(findings));
  sort_stably(findings, &Finding::waste, std::greater());
  return findings;
}

std::string_view Finding::kind_name() const {
  // Lanes that share no index are all but sure to differ in it, and for constant memory that is the fault.
  if (is_open && kind != Kind::kConstantDivergence) return "data-dependent";
  switch (kind) {
    case Kind::kBankConflict: return "bank-conflict";
    case Kind::kUncoalesced: return "uncoalesced";
    case Kind::kNarrowAccess: return "narrow-access";
    case Kind::kLocalMemory: return "local-memory";
    case Kind::kConstantDivergence: return "constant-divergence";
    case Kind::kBranchDivergence: return "branch-divergence";
    case Kind::kAtomicContention: return "atomic-contention";
    case Kind::kRegisterSpill: return "register-spill";
    case Kind::kLowOccupancy: return "low-occupancy";
    case Kind::kSmallGrid: return "small-grid";
  }
  return {};
}

std::string ratio_text(double ratio) {
  return fmt::format("{:.{}f}", ratio, std::abs(ratio - std::round(ratio)) < 0.05 ? 0 : 1);
}

}  // namespace autotune::rewriter

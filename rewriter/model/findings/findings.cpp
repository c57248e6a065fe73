#include "rewriter/model/findings/findings.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "rewriter/stable_sort.h"

namespace autotune::rewriter {

void Findings::add(Finding::Kind kind, const AccessLoad& load, double waste, Words words) {
  if (workload_.matters(load.runs, waste)) entries_.push_back({kind, &load, waste, std::move(words)});
}

std::vector<Finding> Findings::take() {
  sort_stably(entries_, &Entry::waste, std::greater());
  std::map<Memory, double> work_in;
  for (const AccessLoad& load : workload_.accesses) work_in[load.figures.memory] += load.work();

  std::vector<Finding> findings;
  std::set<std::tuple<std::ptrdiff_t, Place, std::string>> sites;  // of each finding, by its position
  for (const auto& [kind, load, waste, words] : entries_) {
    const AccessFigures& figures = load->figures;
    auto finding = std::ranges::find_if(findings, [&](const Finding& each) {
      return each.kind == kind && each.is_open == figures.is_open &&
             (words.is_for_whole_kernel ? each.advice == words.advice : each.name() == figures.name);
    });
    if (finding == findings.end())
      finding = findings.insert(
          finding, {.kind = kind, .cause = words.cause, .advice = words.advice, .is_open = figures.is_open});

    finding->waste += waste;
    finding->part = std::min(1.0, finding->waste / work_in[figures.memory]);
    finding->accesses.push_back(figures);
    if (sites.emplace(finding - findings.begin(), figures.where.place, figures.name).second)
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
    case Kind::kRepeatedLoads: return "repeated-loads";
    case Kind::kMemoryLatency: return "memory-latency";
    case Kind::kBarrierWait: return "barrier-wait";
    case Kind::kCostlyArithmetic: return "costly-arithmetic";
  }
  return {};
}

std::string ratio_text(double ratio) {
  return fmt::format("{:.{}f}", ratio, std::abs(ratio - std::round(ratio)) < 0.05 ? 0 : 1);
}

}  // namespace autotune::rewriter

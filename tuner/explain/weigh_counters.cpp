// The counters bear a finding out, settle an open one, or speak against it. They count the whole kernel, so they can
// say how much there is of a fault, but not on which line.
#include <fmt/format.h>

#include "tuner/explain/explain.h"
#include "tuner/explain/figures.h"

namespace autotune::tuner {
namespace {

using rewriter::Memory;
using Kind = rewriter::Finding::Kind;

// A kernel without conflicts still counts some.
constexpr double kConflictNoise = 0.1;

// `fault` takes the place of the "may" in each message. Empty if there is no fault after all.
void settle(JudgedFinding& finding, const std::string& fault) {
  finding.is_note = fault.empty();
  finding.is_open = fault.empty();
  if (fault.empty()) {
    finding.evidence += " So with this data it is no fault.";
    finding.modelled_share.reset();
    return;
  }
  for (rewriter::Finding::Site& site : finding.sites)
    site.message = fault + site.message.substr(site.message.rfind(": "));
}

void doubt(JudgedFinding& finding) {
  finding.is_note = true;
  finding.evidence += " That does not bear the model out: the line may run less often, or the compiler has changed it.";
  finding.modelled_share.reset();
}

// How many times their ideal the open requests take, if the model is right about the others.
double open_excess(const Total& total) {
  const Requests& modelled = total.modelled;
  const Requests& open = total.open;
  const double known =
      modelled.count * (modelled.units - modelled.ideal_units) - open.count * (open.units - open.ideal_units);
  const double extra = (modelled.count * (total.measured->units - total.measured->ideal_units) - known) / open.count;
  return std::clamp(1 + extra / open.ideal_units, 1.0, std::max(1.0, rewriter::kBanks / open.ideal_units));
}

void weigh_accesses(JudgedFinding& finding, const Explanation& explanation) {
  const rewriter::AccessFigures& access = finding.accesses.front();
  const auto total = std::ranges::find_if(explanation.totals, [&](const Total& each) {
    return each.memory == access.memory && each.operation == access.operation && each.measured;
  });
  if (total == explanation.totals.end()) return;
  const Requests& measured = *total->measured;
  const bool is_shared = access.memory == Memory::kShared;
  finding.evidence =
      fmt::format("The kernel's {} {} {}s take {} {} each, where {} would do.", count_text(measured.count),
                  is_shared ? "shared" : "global", noun_for(access.operation), ratio_text(measured.units),
                  is_shared ? "wavefronts" : "sectors", ratio_text(measured.ideal_units));
  if (is_shared && total->has_exact_count && measured.count < 0.75 * total->modelled.count)
    finding.evidence += " The source makes more: the compiler has joined some into wider ones, or dropped them.";
  const bool is_clean = measured.units - measured.ideal_units < kConflictNoise * measured.units;
  if (!finding.is_open) {
    if (is_clean && total->modelled.units > 1.5 * total->modelled.ideal_units) doubt(finding);
    return;
  }
  const double excess = is_clean ? 1 : open_excess(*total);
  if (excess < (is_shared ? 1.5 : 2)) return settle(finding, "");
  settle(finding,
         is_shared ? fmt::format("bank conflict on '{}', about {}-way with this data", access.name, ratio_text(excess))
                   : fmt::format("the {}s of '{}' are scattered, over about {} times the sectors that they need",
                                 noun_for(access.operation), access.name, ratio_text(excess)));
}

void weigh(JudgedFinding& finding, const Counters& counters, const Explanation& explanation) {
  switch (finding.kind) {
    case Kind::kBankConflict:
    case Kind::kUncoalesced: return weigh_accesses(finding, explanation);
    case Kind::kNarrowAccess:
      if (finding.is_piecemeal()) return weigh_accesses(finding, explanation);
      finding.evidence = fmt::format("DRAM runs at {:.0f}% of its peak.", counters["dram_percent"]);
      return;
    case Kind::kLocalMemory:
    case Kind::kRegisterSpill:
      finding.evidence = fmt::format("The kernel makes {} local loads and {} local stores, beside {} global requests.",
                                     count_text(counters["local_loads"]), count_text(counters["local_stores"]),
                                     count_text(counters["global_requests"]));
      return;
    case Kind::kConstantDivergence: {
      const bool replays = counters["constant_replays"] > 0;
      finding.evidence =
          fmt::format("Constant reads are repeated {} times in all, which keeps constant memory {:.0f}% busy.",
                      count_text(counters["constant_replays"]), counters["constant_percent"]);
      if (finding.is_open)
        return settle(finding,
                      replays ? "lanes read different addresses of the constant '" + finding.name() + "'" : "");
      if (!replays) doubt(finding);
      return;
    }
    case Kind::kBranchDivergence: {
      const double lanes = counters["active_threads_per_warp"];
      finding.evidence = fmt::format("Over the whole kernel, {} of a warp's 32 lanes are active.", ratio_text(lanes));
      const auto is_certain = [](const JudgedFinding& each) {
        return each.kind == Kind::kBranchDivergence && each.modelled_share;
      };
      if (!finding.is_open && lanes > 31) {
        finding.evidence += " So the compiler has put selects or predicated instructions in the branch's place.";
      } else if (finding.is_open && lanes > 27) {
        settle(finding, "");
      } else if (finding.is_open && std::ranges::none_of(explanation.findings, is_certain)) {
        settle(finding, "warps split, most likely here");
        finding.part = 1 - lanes / 32;
      }
      return;
    }
    case Kind::kLowOccupancy:
    case Kind::kSmallGrid:
      finding.evidence = fmt::format("The occupancy reached is {:.0f}%.", counters["occupancy_percent"]);
      return;
    case Kind::kRepeatedLoads:
      finding.evidence = fmt::format("L1 runs at {:.0f}% of its peak, and DRAM at {:.0f}%.", counters["l1_percent"],
                                     counters["dram_percent"]);
      return;
    case Kind::kAtomicContention:
    case Kind::kMemoryLatency:
    case Kind::kBarrierWait:
    case Kind::kCostlyArithmetic: return;
  }
}

// Conflicts in code that the model does not see.
void remark_on_the_unexplained(const Evidence& evidence, const Counters& counters, Explanation& explanation) {
  if (std::ranges::count(explanation.findings, Kind::kBankConflict, &JudgedFinding::kind) > 0) return;
  if (counters["shared_bank_conflicts"] <= 3 * kConflictNoise * counters["shared_wavefronts"]) return;
  explanation.remarks.push_back(
      {evidence.diagnosis.kernel,
       fmt::format(
           "{:.0f}% of the shared wavefronts are bank conflicts by the counters, and the model finds no line for them",
           100 * counters["shared_bank_conflicts"] / counters["shared_wavefronts"])});
}

}  // namespace

void weigh_counters(const Evidence& evidence, Explanation& explanation) {
  const Counters counters(evidence.counters);
  for (JudgedFinding& finding : explanation.findings) weigh(finding, counters, explanation);
  remark_on_the_unexplained(evidence, counters, explanation);
}

}  // namespace autotune::tuner

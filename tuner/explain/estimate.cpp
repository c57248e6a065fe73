// What mending one finding could gain, from the counters. The fault's part of each unit's load is taken away. The time
// then shrinks as the busiest unit's load does, but by no more than the time that the fault kept any unit busy.
#include <map>

#include "tuner/explain/explain.h"

namespace autotune::tuner {
namespace {

using rewriter::Memory;
using Kind = rewriter::Finding::Kind;

// From a unit's counter to the share of its load that is the fault's.
using Relief = std::map<std::string_view, double>;

// Past this occupancy, more warps seldom help.
constexpr double kEnoughPercent = 50;

double gain_from(const Relief& relief, const Counters& counters) {
  double before = 0;
  double after = 0;
  double removed = 0;
  for (const Unit& unit : units()) {
    const double load = counters[unit.counter];
    const double part = relief.contains(unit.counter) ? std::clamp(relief.at(unit.counter), 0.0, 0.98) : 0;
    before = std::max(before, load);
    after = std::max(after, load * (1 - part));
    removed = std::max(removed, load * part);
  }
  return removed > 0 ? std::min(before / after, 1 / (1 - removed / std::max(before, kReachablePercent))) : 1;
}

// For a fault that wastes no work but leaves the units waiting.
double gain_up_to(double gain, const Bound& bound) {
  return std::max(1.0, std::min(gain, kReachablePercent / bound.percent));
}

// Sectors and wavefronts, which load L1 about alike.
struct Volumes {
  double global = 0;
  double shared = 0;
  double local = 0;

  double of_l1(double part) const { return part / std::max(1.0, global + shared + local); }
  double of_l2(double part) const { return part / std::max(1.0, global + local); }
};

Volumes volumes_in(const Counters& counters, const Explanation& explanation) {
  Volumes volumes;
  for (const Total& total : explanation.totals)
    (total.memory == Memory::kShared ? volumes.shared : volumes.global) += total.best().count * total.best().units;
  Requests local;
  for (const rewriter::AccessFigures& access : explanation.accesses)
    if (access.memory == Memory::kLocal) local.add(access);
  constexpr double kSectorsOfASpill = 4;
  volumes.local = (counters["local_loads"] + counters["local_stores"]) * std::max(kSectorsOfASpill, local.units);
  return volumes;
}

// The counters give the conflicts of all loads and of all stores, which the model shares out.
double conflicts_of(const JudgedFinding& finding, const Explanation& explanation) {
  const auto excess_of = [](const Requests& requests) {
    return requests.count * (requests.units - requests.ideal_units);
  };
  double conflicts = 0;
  for (const Total& total : explanation.totals) {
    for (const rewriter::AccessFigures& access : finding.accesses) {
      if (access.memory == total.memory && access.operation == total.operation && access.excess() > 0)
        conflicts += excess_of(total.best()) * access.excess() / excess_of(total.modelled);
    }
  }
  return conflicts;
}

}  // namespace

std::optional<double> estimate_gain(const JudgedFinding& finding, const Evidence& evidence,
                                    const Explanation& explanation) {
  const Counters counters(evidence.counters);
  const Bound& bound = *explanation.bound;
  if (bound.is_at_memory_limit) return 1;
  const Volumes volumes = volumes_in(counters, explanation);
  const auto without_sectors = [&](double sectors) {
    return gain_from({{"l1_percent", volumes.of_l1(sectors)},
                      {"l2_percent", volumes.of_l2(sectors)},
                      {"dram_percent", 1 - bound.useful_dram_share}},
                     counters);
  };

  switch (finding.kind) {
    case Kind::kBankConflict:
      return gain_from({{"l1_percent", volumes.of_l1(conflicts_of(finding, explanation))}}, counters);
    case Kind::kUncoalesced: return without_sectors(finding.part * volumes.global);
    case Kind::kNarrowAccess:
      if (finding.is_piecemeal()) return without_sectors(finding.part * volumes.global);
      return gain_up_to(16.0 / finding.accesses.front().width, bound);
    case Kind::kLocalMemory: return without_sectors(finding.part * volumes.local);
    case Kind::kRegisterSpill:
      // The counters do not tell spills from an array's loads and stores.
      if (std::ranges::count(explanation.findings, Kind::kLocalMemory, &JudgedFinding::kind) > 0) return std::nullopt;
      return without_sectors(volumes.local);
    case Kind::kConstantDivergence: return gain_from({{"constant_percent", finding.part}}, counters);
    case Kind::kBranchDivergence: {
      Relief relief;
      for (const Unit& unit : units())
        if (!unit.is_memory)
          relief[unit.counter] = std::min(finding.part, 1 - counters["working_threads_per_warp"] / 32);
      return gain_from(relief, counters);
    }
    case Kind::kLowOccupancy: return gain_up_to(kEnoughPercent / explanation.occupancy->percent(), bound);
    case Kind::kSmallGrid:
      return gain_up_to(std::max(kEnoughPercent / grid_percent(evidence, *explanation.occupancy),
                                 evidence.multiprocessors / static_cast<double>(evidence.shape.grid.volume())),
                        bound);
    case Kind::kRepeatedLoads: return without_sectors(finding.part * volumes.global);
    case Kind::kMemoryLatency:
    case Kind::kBarrierWait: return gain_up_to(1 / (1 - finding.part), bound);
    case Kind::kAtomicContention:
    case Kind::kCostlyArithmetic: return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace autotune::tuner

#include "tuner/explain/totals.h"

namespace autotune::tuner {
namespace {

using rewriter::Memory;
using rewriter::Operation;

struct Source {
  Memory memory;
  Operation operation;
  const char* requests;
  const char* units;
  const char* conflicts = "";
};

constexpr Source kSources[] = {
    {Memory::kGlobal, Operation::kLoad, "global_loads", "sectors_per_load"},
    {Memory::kGlobal, Operation::kStore, "global_stores", "sectors_per_store"},
    {Memory::kGlobal, Operation::kAtomic, "global_atomics", "sectors_per_atomic"},
    {Memory::kShared, Operation::kLoad, "shared_loads", "wavefronts_per_load", "conflicts_per_load"},
    {Memory::kShared, Operation::kStore, "shared_stores", "wavefronts_per_store", "conflicts_per_store"},
    {Memory::kShared, Operation::kAtomic, "shared_atomics", "wavefronts_per_atomic", "conflicts_per_atomic"},
};

// The counters do not say what was needed of global memory, so that is the model's. It is zero where the model saw
// none of the requests. Where the compiler has joined pieces after all, fewer requests use the same bytes.
Requests measured(const Source& source, const Requests& modelled, bool has_pieces, const Counters& counters) {
  const double count = counters[source.requests];
  const double units = counters[source.units];
  if (source.memory == Memory::kShared) return {count, units, units - counters[source.conflicts]};
  const double joined = has_pieces && count > 0 ? std::max(1.0, modelled.count / count) : 1;
  return {count, units, std::min(units, joined * modelled.ideal_units),
          std::min(units * rewriter::kSectorBytes, joined * modelled.used_bytes)};
}

}  // namespace

void Requests::add(const rewriter::AccessFigures& access) {
  count += access.requests;
  const double weight = access.requests / count;
  units += weight * (access.units - units);
  ideal_units += weight * (access.ideal_units - ideal_units);
  used_bytes += weight * (access.used_bytes - used_bytes);
}

std::vector<Total> totals_of(const rewriter::Diagnosis& diagnosis, const Counters& counters) {
  const bool has_pieces =
      diagnosis.has_exact_counts && std::ranges::any_of(diagnosis.findings, &rewriter::Finding::is_piecemeal);
  std::vector<Total> totals;
  for (const Source& source : kSources) {
    Total total{.memory = source.memory, .operation = source.operation, .has_exact_count = diagnosis.has_exact_counts};
    for (const rewriter::AccessFigures& access : diagnosis.accesses) {
      if (access.memory != source.memory || access.operation != source.operation) continue;
      total.modelled.add(access);
      if (access.is_open) total.open.add(access);
    }
    if (counters.has(source.requests)) total.measured = measured(source, total.modelled, has_pieces, counters);
    if (total.best().count > 0) totals.push_back(total);
  }
  return totals;
}

}  // namespace autotune::tuner

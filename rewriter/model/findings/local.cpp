// Arrays that cannot be in registers.
#include <fmt/format.h>

#include <set>

#include "rewriter/model/findings/findings.h"
#include "rewriter/model/traffic.h"
#include "rewriter/stable_sort.h"

namespace autotune::rewriter {
namespace {

// Why the compiler cannot know which element it is.
const char* obstacle_in(const Index& address) {
  const Dependence dependence = address.dependence();
  if (is_from_data(dependence)) return "depends on data";
  if (dependence.axes & Dependence::kData) return "is known only at run time";
  if (dependence.axes & Dependence::kThreads) return "differs from thread to thread";
  if (dependence.axes & ~Dependence::kCopy) return "is not known at compile time";
  return "counts a loop that cannot be unrolled in full";
}

Finding finding_for(const Workload& workload, const Variable& array, const std::vector<const AccessLoad*>& loads) {
  Finding finding{.kind = Finding::Kind::kLocalMemory};
  bool only_loops = true;
  std::set<Place> places;
  for (const AccessLoad* load : loads) {
    finding.waste += load->work();
    finding.accesses.push_back(load->figures);
    const Index& address = load->access->address;
    if (is_fixed_by_unrolling(address, workload.analysis)) continue;
    only_loops &= (address.dependence().axes & ~Dependence::kCopy) == 0;
    if (!places.insert(load->figures.where.place).second) continue;
    finding.sites.push_back(
        {load->figures.where, array.name,
         fmt::format("'{}' is in local memory, because this index {}", array.name, obstacle_in(address))});
  }
  finding.cause = fmt::format(
      "Registers cannot be indexed at run time. One such index puts all {} bytes of '{}' in local memory, where every "
      "use is a load or a store. This is no spill, and more registers would not help.",
      array.type->bytes, array.name);
  finding.advice = only_loops ? "If the array is small, run the loop to its declared size, with the real bound as a "
                                "condition inside, so that it unrolls."
                              : "If the array is small, compare the index with each position in an unrolled loop. Or "
                                "give each thread a column of a shared array.";
  return finding;
}

}  // namespace

void judge_local_arrays(const Workload& workload, Findings& findings) {
  std::vector<const AccessLoad*> local;
  double all = 0;
  for (const AccessLoad& load : workload.accesses) {
    if (load.figures.memory != Memory::kLocal) continue;
    local.push_back(&load);
    all += load.work();
  }
  sort_stably(local, &AccessLoad::work, std::greater());
  while (!local.empty()) {
    const Variable* array = local.front()->access->variable;
    const auto is_its = [&](const AccessLoad* load) { return load->access->variable == array; };
    std::vector<const AccessLoad*> its;
    std::ranges::copy_if(local, std::back_inserter(its), is_its);
    Finding finding = finding_for(workload, *array, its);
    finding.part = finding.waste / all;
    if (!finding.sites.empty() && workload.matters(local.front()->runs, finding.waste))
      findings.add(std::move(finding));
    std::erase_if(local, is_its);
  }
}

}  // namespace autotune::rewriter

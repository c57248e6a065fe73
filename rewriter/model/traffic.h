// The static model: what each access costs the memory system, from the addresses of sample warps.
#pragma once

#include <set>
#include <vector>

#include "rewriter/analysis/hardware.h"
#include "rewriter/analysis/memory/accesses.h"
#include "rewriter/kernel_info.h"

namespace autotune::rewriter {

// Means over the sampled warps, for a whole run of the kernel.
struct Traffic {
  const Access* access = nullptr;
  double requests = 0;
  // Wavefronts of shared memory, sectors of global or local memory, or distinct addresses of constant memory.
  double units = 0;
  double ideal_units = 0;  // if the same data were laid out in the best way

  double excess() const { return ideal_units > 0 ? units / ideal_units : 1; }
};

// One entry for each access that runs. Fallback paths are taken not to.
std::vector<Traffic> model_traffic(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule);

// In sectors or their worth, for the whole launch.
double modelled_cost(const Analysis& analysis, const ModelLaunch& launch, const LaunchRule& rule);

// An access to the array with a subscript outside its dimension, whatever the kernel's arguments are, or null. Such
// code is undefined, but it works until the layout changes, and it may be on a path that no test takes.
const Access* find_stray_subscript(const Analysis& analysis, const ModelLaunch& launch, const Variable& array,
                                   const LaunchRule& rule);

// Whether the compiler can know the address's offset, once it has unrolled the loops that have constant bounds.
bool is_fixed_by_unrolling(const Index& address, const Analysis& analysis);

// The private arrays that have an access for which it cannot.
std::set<const Variable*> arrays_in_local_memory(const Analysis& analysis);

}  // namespace autotune::rewriter

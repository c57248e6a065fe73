// Decides which of a loop's accesses become packs, and which pairs must then be checked for overlap.
#pragma once

#include <utility>
#include <vector>

#include "rewriter/rewrites/width/vectorize/pack_groups.h"
#include "rewriter/rewrites/width/vectorize/packs.h"

namespace autotune::rewriter {

struct PackPlan {
  std::vector<AccessGroup> groups;
  std::vector<std::pair<std::size_t, std::size_t>> must_not_overlap;
};

// Refuses if nothing can be packed.
PackPlan plan_packs(const Analysis& analysis, const LaneLoop& loop);

}  // namespace autotune::rewriter

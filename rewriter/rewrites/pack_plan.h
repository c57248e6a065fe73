// Decides which of a loop's accesses become packs, and which pairs must then be checked for overlap.
#pragma once

#include <utility>
#include <vector>

#include "rewriter/rewrites/packs.h"

namespace autotune::rewriter {

// The accesses of a lane to one address.
struct AccessGroup {
  std::vector<const Access*> accesses;
  NodePtr address;  // as it can be computed before the body, or null
  bool is_packed = false;

  const Access& first() const { return *accesses.front(); }
  bool reads() const;
  // The last access that writes, or null.
  const Access* last_write() const;
};

struct PackPlan {
  std::vector<AccessGroup> groups;
  std::vector<std::pair<std::size_t, std::size_t>> must_not_overlap;
};

// Refuses if nothing can be packed.
PackPlan plan_packs(const Analysis& analysis, const LaneLoop& loop);

}  // namespace autotune::rewriter

#include "rewriter/rewrites/width/vectorize/pack_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/hardware.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kLargestPack = 64;

class Planner {
 public:
  Planner(const Analysis& analysis, const LaneLoop& loop)
      : loop_(loop),
        candidates_(unit_stride_accesses(analysis, loop.number, loop.strides)),
        plan_{.groups = group_accesses(analysis, loop.number, loop.body)} {}

  PackPlan plan() {
    for (AccessGroup& group : plan_.groups) group.is_packed = can_pack(group);
    while (!settle_hazards()) plan_.must_not_overlap.clear();
    if (std::ranges::none_of(plan_.groups, &AccessGroup::is_packed)) refuse(obstacle_line_, obstacle_);
    return plan_;
  }

 private:
  bool reject(const AccessGroup& group, const std::string& reason) {
    obstacle_line_ = group.first().line;
    obstacle_ = fmt::format("the access to '{}' {}", name_of(group.first()), reason);
    return false;
  }

  bool has_unit_stride(const AccessGroup& group) const {
    return std::ranges::all_of(group.accesses,
                               [&](const Access* access) { return std::ranges::count(candidates_, access) > 0; });
  }

  bool can_pack(const AccessGroup& group) {
    if (!has_unit_stride(group)) return false;
    if (!group.obstacle.empty()) return reject(group, group.obstacle);
    const std::int64_t bytes = group.first().type->bytes * loop_.lanes;
    if (bytes > kLargestPack) return reject(group, "would be too wide");
    // `x[i + 1]` is misaligned whenever `x[i]` is aligned, and its check would keep all packs from running.
    if (group.first().address.constant_term() % std::min<std::int64_t>(bytes, kWidestAccess) != 0)
      return reject(group, "starts at an offset that is not aligned");
    return true;
  }

  // A pack's load moves before all else in the lanes, and its store after all else but later packs' stores.
  bool order_matters(const AccessGroup& pack, const AccessGroup& other) const {
    // Aligned packs of one type are the same or apart, so a lane meets only its own elements. One that takes
    // several accesses is aligned to less than its size.
    const bool lanes_match = other.is_packed && other.first().type->name == pack.first().type->name &&
                             pack.first().type->bytes * loop_.lanes <= kWidestAccess;
    for (const Access* mine : pack.accesses) {
      for (const Access* theirs : other.accesses) {
        if (!may_conflict(*mine, *theirs)) continue;
        if ((loop_.is_ordered && !lanes_match) || pack.is_repeated || other.is_repeated) return true;
        const AccessGroup& early = mine < theirs ? pack : other;
        const AccessGroup& late = mine < theirs ? other : pack;
        if (!std::min(mine, theirs)->writes) continue;
        if (std::max(mine, theirs)->reads || !late.is_packed ||
            (early.is_packed && early.last_write() > late.last_write()))
          return true;
      }
    }
    return false;
  }

  bool has_known_range(const AccessGroup& group) const {
    if (group.is_packed) return true;
    return group.address && (has_unit_stride(group) || is_fixed(loop_, group.address)) &&
           (group.obstacle.empty() || is_harmless(group.address));
  }

  // False if it had to give up a pack, which may change the other verdicts.
  bool settle_hazards() {
    for (std::size_t mine = 0; mine < plan_.groups.size(); ++mine) {
      AccessGroup& pack = plan_.groups[mine];
      for (std::size_t theirs = 0; theirs < plan_.groups.size() && pack.is_packed; ++theirs) {
        const AccessGroup& other = plan_.groups[theirs];
        if (mine == theirs || (other.is_packed && theirs < mine) || !order_matters(pack, other)) continue;
        if (!has_known_range(other)) {
          pack.is_packed = reject(pack, fmt::format("may overlap the one to '{}' on line {}", name_of(other.first()),
                                                    other.first().line.number));
          return false;
        }
        plan_.must_not_overlap.emplace_back(mine, theirs);
      }
    }
    return true;
  }

  const LaneLoop& loop_;
  std::vector<const Access*> candidates_;
  PackPlan plan_;
  Line obstacle_line_ = loop_.body->line;
  std::string obstacle_ = "no access steps through global memory one element at a time";
};

}  // namespace

PackPlan plan_packs(const Analysis& analysis, const LaneLoop& loop) { return Planner(analysis, loop).plan(); }

}  // namespace autotune::rewriter

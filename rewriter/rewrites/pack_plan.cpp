#include "rewriter/rewrites/pack_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "rewriter/analysis/definitions.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

constexpr std::int64_t kLargestPack = 64;

using Path = std::span<const Control>;

// Whether every way through the branches meets one of the paths.
bool covers_all_cases(const std::vector<Path>& paths) {
  if (std::ranges::any_of(paths, &Path::empty)) return true;
  return std::ranges::any_of(paths, [&](const Path& path) {
    std::vector<Path> sides[2];
    for (const Path& other : paths)
      if (other[0].branch >= 0 && other[0].branch == path[0].branch)
        sides[other[0].is_else].push_back(other.subspan(1));
    return covers_all_cases(sides[0]) && covers_all_cases(sides[1]);
  });
}

class Planner {
 public:
  Planner(const Analysis& analysis, const LaneLoop& loop)
      : analysis_(analysis), loop_(loop), candidates_(unit_stride_accesses(analysis, loop.number)) {}

  PackPlan plan() {
    for (const Access& access : analysis_.accesses)
      if (access.is_in_loop(loop_.number) && access.space != Space::kLocal) add(access);
    for (AccessGroup& group : plan_.groups) group.is_packed = can_pack(group);
    while (!settle_hazards()) plan_.must_not_overlap.clear();
    if (std::ranges::none_of(plan_.groups, &AccessGroup::is_packed)) refuse(obstacle_line_, obstacle_);
    return plan_;
  }

 private:
  // The branches and loops around an access, inside the lane.
  Path path_of(const Access& access) const {
    return {std::ranges::find(access.context, loop_.number, &Control::loop) + 1, access.context.end()};
  }

  NodePtr address_before_body(const Access& access) const {
    if (!access.is_direct) return nullptr;
    const NodePtr address = build::address(access.object);
    if (!has_text(address) || (address->is(Kind::kAddress) && !has_text(access.object))) return nullptr;
    Definitions definitions(effects_of(loop_.body).writes);
    for (const NodePtr& statement : statements_of(loop_.body)) {
      if (find_node(statement, [&](const Node& node) { return &node == access.object.get(); }))
        return definitions.inside(statement).at_start(address);
      definitions.pass(statement);
    }
    return nullptr;
  }

  void add(const Access& access) {
    const NodePtr address = address_before_body(access);
    const auto same = std::ranges::find_if(plan_.groups, [&](const AccessGroup& group) {
      return address && group.address && same_expression(address, group.address);
    });
    (same == plan_.groups.end() ? plan_.groups.emplace_back(AccessGroup{.address = address}) : *same)
        .accesses.push_back(&access);
  }

  bool reject(const AccessGroup& group, const std::string& reason) {
    obstacle_line_ = group.first().line;
    obstacle_ = fmt::format("the access to '{}' {}", name_of(group.first()), reason);
    return false;
  }

  bool can_pack(const AccessGroup& group) {
    const auto is_candidate = [&](const Access* access) { return std::ranges::count(candidates_, access) > 0; };
    if (!std::ranges::all_of(group.accesses, is_candidate)) return false;
    if (!group.address) return reject(group, "is inside a macro, or its address cannot be computed in advance");
    const std::int64_t bytes = group.first().type->bytes * loop_.lanes;
    if (bytes > kLargestPack) return reject(group, "would be too wide");
    // `x[i + 1]` is misaligned whenever `x[i]` is aligned, and its check would keep all packs from running.
    if (group.first().address.constant_term() % bytes != 0)
      return reject(group, "starts at an offset that is not aligned");

    std::vector<Path> paths;
    for (const Access* access : group.accesses)
      if (access->writes || !group.last_write()) paths.push_back(path_of(*access));
    return covers_all_cases(paths) ||
           reject(group, "is conditional, so a wider one could touch memory that it does not");
  }

  // A pack's load moves before all else in the lanes, and its store after all else but later packs' stores.
  bool order_matters(const AccessGroup& pack, const AccessGroup& other) const {
    // Aligned packs of one type are the same or apart, so a lane meets only its own elements.
    const bool lanes_match = other.is_packed && other.first().type->name == pack.first().type->name;
    const auto is_repeated = [&](const Access* access) {
      return std::ranges::any_of(path_of(*access), [](const Control& control) { return control.loop >= 0; });
    };
    for (const Access* mine : pack.accesses) {
      for (const Access* theirs : other.accesses) {
        if ((!mine->writes && !theirs->writes) || !may_alias(*mine, *theirs)) continue;
        if ((loop_.is_ordered && !lanes_match) || is_repeated(mine) || is_repeated(theirs)) return true;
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
    if (!group.address || !same_expression(loop_.at_first(group.address), loop_.at_last(group.address))) return false;
    const auto divides = [](const Node& node) {
      return node.callee || node.is(Kind::kBinary, "/") || node.is(Kind::kBinary, "%");
    };
    return path_of(group.first()).empty() || !find_node(group.address, divides);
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

  const Analysis& analysis_;
  const LaneLoop& loop_;
  std::vector<const Access*> candidates_;
  PackPlan plan_;
  Line obstacle_line_ = loop_.body->line;
  std::string obstacle_ = "no access steps through global memory one element at a time";
};

}  // namespace

bool AccessGroup::reads() const { return std::ranges::any_of(accesses, &Access::reads); }

const Access* AccessGroup::last_write() const {
  const auto last =
      std::find_if(accesses.rbegin(), accesses.rend(), [](const Access* access) { return access->writes; });
  return last == accesses.rend() ? nullptr : *last;
}

PackPlan plan_packs(const Analysis& analysis, const LaneLoop& loop) { return Planner(analysis, loop).plan(); }

}  // namespace autotune::rewriter

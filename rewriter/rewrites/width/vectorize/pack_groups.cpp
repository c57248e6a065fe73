#include "rewriter/rewrites/width/vectorize/pack_groups.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <span>

#include "rewriter/analysis/definitions.h"
#include "rewriter/analysis/memory/pinned_objects.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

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

// What comes before the first jump, or the first call that may stop the thread. An access's path does not show a jump
// from a nested branch before it.
std::set<const Node*> nodes_before_any_exit(const NodePtr& body) {
  std::set<const Node*> nodes;
  const auto may_exit = [](const NodePtr& node) {
    const Effects effects = effects_of(node);
    return effects.jumps() || (effects.traits & kOutput) || node->is(Kind::kLambda);
  };
  for (const NodePtr& statement : statements_of(body)) {
    const bool is_last = may_exit(statement);
    const NodePtr& part = is_last && statement->is(Kind::kIf) ? (*statement)[0] : statement;
    if (!may_exit(part)) visit(part, [&](const NodePtr& node) { nodes.insert(node.get()); });
    if (is_last) break;
  }
  return nodes;
}

class Grouper {
 public:
  Grouper(int loop, const NodePtr& body)
      : loop_(loop),
        body_(body),
        changing_(effects_of(body).writes),
        reached_(nodes_before_any_exit(body)),
        pinned_(pinned_objects(body)) {
    visit(body, [&](const NodePtr& node) {
      if (node->is(Kind::kCopies) || node->is(Kind::kAllCopies)) changing_.insert(node->variable.get());
    });
  }

  std::vector<AccessGroup> group(const Analysis& analysis) const {
    const std::map<const Node*, NodePtr> addresses = addresses_before_body(analysis);
    std::vector<AccessGroup> groups;
    for (const Access& access : analysis.accesses) {
      if (!access.is_in_loop(loop_) || access.space == Space::kLocal) continue;
      const NodePtr address = access.is_direct ? addresses.at(access.object.get()) : nullptr;
      const auto same = std::ranges::find_if(groups, [&](const AccessGroup& group) {
        return address && group.address && same_expression(address, group.address);
      });
      AccessGroup& group = same == groups.end() ? groups.emplace_back(AccessGroup{.address = address}) : *same;
      group.accesses.push_back(&access);
      group.is_repeated |= std::ranges::any_of(path_of(access), [](const Control& each) { return each.loop >= 0; });
    }
    for (AccessGroup& group : groups) group.obstacle = obstacle_of(group);
    return groups;
  }

 private:
  // The branches and loops around an access, inside the body.
  Path path_of(const Access& access) const {
    return {std::ranges::find(access.context, loop_, &Control::loop) + 1, access.context.end()};
  }

  // By the object of each direct access. Null where it cannot be computed there.
  std::map<const Node*, NodePtr> addresses_before_body(const Analysis& analysis) const {
    std::map<const Node*, NodePtr> addresses;
    for (const Access& access : analysis.accesses)
      if (access.is_direct && access.is_in_loop(loop_) && access.space != Space::kLocal) addresses[access.object.get()];
    std::set<const Node*> met;
    Definitions definitions(changing_);
    for (const NodePtr& statement : statements_of(body_)) {
      const Definitions inside = definitions.inside(statement);
      visit(statement, [&](const NodePtr& object) {
        if (!addresses.contains(object.get()) || !met.insert(object.get()).second) return;
        const NodePtr address = build::address(object);
        if (has_text(address) && (!address->is(Kind::kAddress) || has_text(object)))
          addresses[object.get()] = inside.at_start(address);
      });
      definitions.pass(statement);
    }
    return addresses;
  }

  std::string obstacle_of(const AccessGroup& group) const {
    std::vector<Path> paths;
    for (const Access* access : group.accesses) {
      if (access->is_direct && !has_text(access->object)) return "is inside the body of a macro";
      if (pinned_.contains(access->object.get())) return "is to a bit-field or a union, or is passed by reference";
      if ((access->writes || !group.last_write()) && reached_.contains(access->object.get()))
        paths.push_back(path_of(*access));
    }
    if (!covers_all_cases(paths)) {
      return group.is_repeated ? "is in an inner loop, which may not run"
                               : "is conditional, so a wider one could touch memory that it does not";
    }
    return group.address ? "" : "has an address that cannot be computed in advance";
  }

  int loop_;
  NodePtr body_;
  Variables changing_;
  std::set<const Node*> reached_;
  std::set<const Node*> pinned_;
};

}  // namespace

bool AccessGroup::reads() const { return std::ranges::any_of(accesses, &Access::reads); }

const Access* AccessGroup::last_write() const {
  const auto last =
      std::find_if(accesses.rbegin(), accesses.rend(), [](const Access* access) { return access->writes; });
  return last == accesses.rend() ? nullptr : *last;
}

bool is_packable(const Access& access) {
  if (!access.is_direct || access.space != Space::kGlobal) return false;
  const Type& type = *access.type;
  const bool is_narrow = type.bytes < kWidestAccess && std::has_single_bit(static_cast<std::uint64_t>(type.bytes));
  return is_narrow && type.is_plain && !type.is_volatile && !type.is_pointer();
}

std::vector<AccessGroup> group_accesses(const Analysis& analysis, int loop, const NodePtr& body) {
  return Grouper(loop, body).group(analysis);
}

}  // namespace autotune::rewriter

#include "rewriter/analysis/load_motion.h"

#include <algorithm>

#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

LoadMotion::LoadMotion(const Analysis& analysis) : analysis_(analysis) {
  for (const Access& access : analysis.accesses)
    if (access.is_direct) direct_.emplace(access.object.get(), &access);
}

const Access* LoadMotion::global_access(const NodePtr& object) const {
  const Access* access = direct_.count(object.get()) == 1 ? direct_.find(object.get())->second : nullptr;
  return access && access->space == Space::kGlobal ? access : nullptr;
}

bool LoadMotion::stops_loads(const NodePtr& code) {
  return find_trait(code, ~unsigned{kWritesArguments}) ||
         find_node(code, [](const Node& node) { return node.is(Kind::kCase); });
}

bool LoadMotion::may_change(const NodePtr& code, const Access& load, const Access* end) const {
  const auto changes_it = [&](const Access& access) { return access.writes && may_alias(access, load); };
  return nullptr != find_node(code, [&](const Node& node) {
           if (node.callee ? effects_of(node.callee->body).writes_memory : node.traits != 0) {
             return std::ranges::any_of(analysis_.accesses,
                                        [&](const Access& each) { return !each.is_direct && changes_it(each); });
           }
           if (!node.is_write()) return false;
           if (const Variable* root = root_variable(node.target()); root && root->storage == Storage::kPrivate)
             return false;
           const auto [first, last] = direct_.equal_range(node.target().get());
           return first == last || std::any_of(first, last, [&](const auto& entry) {
                    return (!end || entry.second < end) && changes_it(*entry.second);
                  });
         });
}

}  // namespace autotune::rewriter

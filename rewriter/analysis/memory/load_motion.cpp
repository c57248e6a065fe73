#include "rewriter/analysis/memory/load_motion.h"

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/launch_values.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

LoadMotion::LoadMotion(const Variant& variant)
    : kernel_(*variant.kernel), analysis_(facts_of(variant)), may_check_(!variant.rule.keeps_launch()) {
  for (const Access& access : analysis_.accesses)
    if (access.is_direct) direct_.emplace(access.object.get(), &access);
}

void LoadMotion::add_checks(LaunchRule& rule) const {
  for (const auto& [factors, number] : distances_) require_in_range(rule, {number, factors});
}

bool LoadMotion::may_overlap(const Access& store, const Access& load) const {
  if (!may_alias(store, load)) return false;
  const std::optional<LaunchRule::Product> distance = distance_between(kernel_, store, load);
  if (!distance || analysis_.wraps_at_24_bits || (!may_check_ && !distance->factors.empty())) return true;
  distances_[distance->factors] = std::max(distances_[distance->factors], distance->number);
  return false;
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
  return nullptr != find_node(code, [&](const Node& node) {
           if (node.callee ? effects_of(node.callee->body).writes_memory : node.traits != 0) {
             return std::ranges::any_of(analysis_.accesses, [&](const Access& each) {
               return !each.is_direct && each.writes && may_alias(each, load);
             });
           }
           if (!node.is_write()) return false;
           if (const Variable* root = root_variable(node.target()); root && root->storage == Storage::kPrivate)
             return false;
           const auto [first, last] = direct_.equal_range(node.target().get());
           return first == last || std::any_of(first, last, [&](const auto& entry) {
                    return (!end || entry.second < end) && may_overlap(*entry.second, load);
                  });
         });
}

}  // namespace autotune::rewriter

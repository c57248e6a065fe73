// aggregate-sums(atomics)
//
//   atomicAdd(&sums[key].x, dx);   ->   warp_atomic_adds(&sums[key].x, dx, &sums[key].y, dy);
//   atomicAdd(&sums[key].y, dy);
//   atomicAdd(&loss, errors[i]);        add_in_warp(__activemask(), &loss, errors[i]);
//
// As aggregate, for sums of floats. Atomics in a row share their shuffles, if no atomic can change what a later one
// is given.
#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/atomics.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/atomics/warp_sum.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

const Node& call_in(const NodePtr& update) { return *(*update)[0]; }

NodePtr operand_of(const Node& call) {
  return without_conversions(call[1])->type->is_arithmetic() ? call[1] : build::converted(call[1], call.type);
}

// Whether the arguments of `later` mean the same before `first` has run.
bool can_join(const Node& first, const Node& later) {
  const auto is_pure = [](const NodePtr& argument) { return effects_of(argument).is_pure(); };
  const auto is_plain = [&](const NodePtr& argument) {
    return is_pure(argument) && !effects_of(argument).reads_memory;
  };
  return first.type->bytes == later.type->bytes && std::ranges::all_of(first.children, is_pure) &&
         std::ranges::all_of(later.children, is_plain);
}

class Aggregator {
 public:
  Aggregator(Variant& variant, std::set<const Node*> calls) : variant_(variant), calls_(std::move(calls)) {}

  NodePtr aggregated(const NodePtr& node) const {
    if (is_update(node)) return alone(node);
    Nodes children;
    for (auto each = node->children.begin(); each != node->children.end();) {
      auto end = std::next(each);
      while (node->has_statement_list() && end != node->children.end() && end - each < kMostSumsAtOnce &&
             is_update(*each) && is_update(*end) && can_join(call_in(*each), call_in(*end)))
        ++end;
      children.push_back(end - each > 1 ? together({each, end}) : aggregated(*each));
      children.insert(children.end(), static_cast<std::size_t>(end - each - 1), build::empty());
      each = end;
    }
    return with_children(node, children);
  }

 private:
  bool is_update(const NodePtr& statement) const {
    return statement->is(Kind::kExpression) && calls_.contains(&call_in(statement));
  }

  static NodePtr calling(const NodePtr& update, const std::string& helper, Nodes arguments) {
    const Node& call = call_in(update);
    return with_child(
        update, 0, build::at(call.line, build::call(helper, std::move(arguments), call.type, kAtomic | kWarpExchange)));
  }

  NodePtr alone(const NodePtr& update) const {
    const NodePtr lanes = build::call("__activemask", {}, unsigned_type(), kWarpExchange);
    return calling(update, warp_sum_helper(variant_), {lanes, call_in(update)[0], operand_of(call_in(update))});
  }

  NodePtr together(const Nodes& updates) const {
    Nodes arguments;
    for (const NodePtr& update : updates)
      arguments.insert(arguments.end(), {call_in(update)[0], operand_of(call_in(update))});
    return calling(updates.front(), warp_sums_helper(variant_), arguments);
  }

  Variant& variant_;
  std::set<const Node*> calls_;
};

void apply(const Step& step, Variant& variant) {
  if (step.arguments[0] != "atomics") reject_form(step, kAggregateSums.usage);
  const Analysis& analysis = facts_of(variant);
  const AtomicUpdates updates(analysis, variant.body, Numbers::kFloats);
  std::set<const Node*> calls;
  for (const Access& access : analysis.accesses) {
    if (!updates.has(access) || !access.call->parsed || !without_conversions((*access.call)[0])->type->is_pointer())
      continue;
    updates.refuse_observers(access);
    calls.insert(access.call);
  }
  if (calls.empty()) refuse({}, "no atomicAdd on a float leaves its result unused");
  variant.reorders = true;
  const Aggregator aggregator(variant, calls);
  change_functions(variant, "aggregated",
                   [&](const Function&, const NodePtr& body) { return aggregator.aggregated(body); });
}

}  // namespace

const Rewrite kAggregateSums{.name = "aggregate-sums",
                             .usage = "aggregate-sums(atomics)",
                             .fewest_arguments = 1,
                             .most_arguments = 1,
                             .apply = apply,
                             .has_target = false,
                             .may_reorder = true};

}  // namespace autotune::rewriter

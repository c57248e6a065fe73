// aggregate-sums(atomics)
//
//   atomicAdd(&sums[key].x, dx);   ->   const unsigned lanes = __activemask();
//   atomicAdd(&sums[key].y, dy);        add_in_warp(lanes, &sums[key].x, dx);
//                                       add_in_warp(lanes, &sums[key].y, dy);
//
// As aggregate, for sums of floats. Atomics in a row share their mask, so that the compiler works out only once which
// lanes exchange values.
#include <algorithm>

#include "rewriter/analysis/atomics.h"
#include "rewriter/analysis/facts.h"
#include "rewriter/emit/code/function_changes.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/atomics/warp_sum.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

NodePtr active_lanes() { return build::call("__activemask", {}, unsigned_type(), kWarpExchange); }

class Aggregator {
 public:
  Aggregator(Variant& variant, std::set<const Node*> calls) : variant_(variant), calls_(std::move(calls)) {}

  NodePtr aggregated(const NodePtr& body) {
    // A jump to a label must not pass a declaration.
    may_declare_ = !find_node(body, [](const Node& node) { return node.is(Kind::kSwitch); });
    return changed(body);
  }

 private:
  bool is_update(const NodePtr& statement) const {
    return statement->is(Kind::kExpression) && calls_.contains((*statement)[0].get());
  }

  NodePtr in_warp(const NodePtr& statement, const NodePtr& lanes) const {
    const Node& call = *(*statement)[0];
    const NodePtr operand =
        without_conversions(call[1])->type->is_arithmetic() ? call[1] : build::converted(call[1], call.type);
    return with_child(
        statement, 0,
        build::at(call.line, build::call(warp_sum_helper(variant_), {lanes, call[0], operand}, call.type, kAtomic)));
  }

  NodePtr changed(const NodePtr& node) {
    if (is_update(node)) return in_warp(node, active_lanes());
    Nodes children = node->children;
    for (auto each = children.begin(); each != children.end();) {
      const auto end = std::find_if_not(each, children.end(), [&](const NodePtr& child) { return is_update(child); });
      if (!node->has_statement_list() || !may_declare_ || end - each < 2) {
        *each = changed(*each);
        ++each;
        continue;
      }
      const VariablePtr lanes = build::variable(variant_.global_name("lanes"), constant_unsigned());
      const auto first = each;
      for (; each != end; ++each) *each = in_warp(*each, build::value_of(lanes));
      *first = build::sequence({build::declaration(lanes, active_lanes()), *first});
    }
    return with_children(node, children);
  }

  static TypePtr constant_unsigned() {
    Type type = *unsigned_type();
    type.is_const = true;
    return std::make_shared<Type>(type);
  }

  Variant& variant_;
  std::set<const Node*> calls_;
  bool may_declare_ = true;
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
  Aggregator aggregator(variant, calls);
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

#include "rewriter/analysis/threads/cooperation.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "rewriter/analysis/facts.h"
#include "rewriter/analysis/memory/array_flow.h"
#include "rewriter/analysis/threads/convergence.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// A library such as CUB calls the operators of the objects that it is given. The first argument is its own object.
bool may_run_unseen_code(const Node& node) {
  if (!(node.traits & kUnknown)) return false;
  const auto is_object = [](const NodePtr& argument) {
    const Type& type = argument->type->is_pointer() ? *argument->type->element : *argument->type;
    return type.kind == Type::Kind::kRecord && !type.is_vector();
  };
  return node.is(Kind::kOpaque) || std::ranges::any_of(node.children | std::views::drop(1), is_object);
}

// An atomic in a loop whose result is used may be a lock, which one thread would hold while the next waits for it.
void refuse_locks(const NodePtr& body) {
  const auto uses_atomic_result = [](const Node& node) {
    return !node.is(Kind::kExpression) &&
           std::ranges::any_of(node.children, [](const NodePtr& child) { return child->traits & kAtomic; });
  };
  const NodePtr loop = find_node_or_in_callees(body, [&](const Node& node) {
    return node.is_loop() && find_node_or_in_callees(std::make_shared<Node>(node), uses_atomic_result);
  });
  if (loop) refuse(loop->line, "this loop uses the result of an atomic, so it may wait for another thread");
}

NodePtr skipped_meeting(const Variant& variant, const NodePtr& node, unsigned meetings, bool is_in_callee) {
  NodePtr meeting = find_trait(node, meetings);
  if (!meeting) return nullptr;
  const bool branches = node->is(Kind::kIf) || node->is(Kind::kSwitch) || node->may_skip_operand();
  const auto has_meeting = [&](const NodePtr& part) { return find_trait(part, meetings) != nullptr; };
  const bool chooses =
      node->is_loop() || (branches && std::ranges::any_of(node->children | std::views::drop(1), has_meeting));
  const Among among = meetings == kWarpExchange ? Among::kWarp : Among::kBlock;
  if (chooses && (is_in_callee || !goes_one_way(variant, *node, among))) return meeting;
  if (node->is(Kind::kLambda) && effects_of(node->body()).returns) return meeting;
  if (node->callee && has_meeting(node->callee->body)) {
    const NodePtr& body = node->callee->body;
    const auto returns_early = [](const Node& each) {
      return !each.is(Kind::kBlock) && !each.is(Kind::kReturn) && effects_of(std::make_shared<Node>(each)).returns;
    };
    if (find_node(body, returns_early)) return find_trait(body, meetings);
    if (NodePtr found = skipped_meeting(variant, body, meetings, true)) return found;
  }
  for (const NodePtr& child : node->children)
    if (NodePtr found = skipped_meeting(variant, child, meetings, is_in_callee)) return found;
  return nullptr;
}

}  // namespace

bool is_counting_barrier(const Node& node) {
  return (node.traits & kBarrier) && !node.children.empty() && node[0]->type->kind != Type::Kind::kRecord;
}

bool is_barrier(const Node& statement) {
  return statement.is(Kind::kExpression) && (statement[0]->traits & kBarrier) && !is_counting_barrier(*statement[0]) &&
         std::ranges::all_of(statement[0]->children,
                             [](const NodePtr& handle) { return effects_of(handle).is_pure(); });
}

void refuse_counting_barriers(const NodePtr& body) {
  const NodePtr barrier =
      find_node_or_in_callees(body, [](const Node& node) { return node.parsed && is_counting_barrier(node); });
  if (barrier) refuse(barrier->line, describe_trait(*barrier) + " depends on which threads take part in it");
}

bool is_block_sum(const Node& node) { return node.is(Kind::kCall) && (node.traits & kOwnBlock) && node.value; }

NodePtr find_skipped_meeting(const Variant& variant) {
  const NodePtr of_block = skipped_meeting(variant, variant.body, kBarrier | kOwnBlock, false);
  return of_block ? of_block : find_skipped_exchange(variant, variant.body);
}

NodePtr find_skipped_exchange(const Variant& variant, const NodePtr& statement) {
  return skipped_meeting(variant, statement, kWarpExchange, false);
}

NodePtr find_warp_barrier(const NodePtr& tree) {
  return find_node_or_in_callees(tree, [](const Node& node) {
    return (node.traits & kWarpExchange) && ((node.traits & kOwnBlock) || node.text.ends_with("__syncwarp"));
  });
}

void refuse_waiting(const NodePtr& body) {
  refuse_traits(body, kFence | kVolatile, "ties the threads together");
  refuse_locks(body);
}

void refuse_waiting_beyond_warps(const Variant& variant, const NodePtr& body) {
  refuse_traits(body, kFence, "ties the threads together");
  refuse_locks(body);
  if (!find_trait(body, kVolatile)) return;
  const Analysis& analysis = facts_of(variant, body);
  const auto may_wait = [&](const Control& control) {
    if (control.loop < 0) return false;
    const Loop& loop = analysis.loops.at(control.loop);
    const Effects inside = effects_of(loop.node->body());
    return inside.breaks || inside.returns || (loop.condition.dependence().axes & Dependence::kData) != 0;
  };
  if (analysis.unfollowed_call) refuse_waiting(body);
  for (const Access& access : analysis.accesses) {
    if (access.type && access.type->is_volatile &&
        (access.space != Space::kShared || std::ranges::any_of(access.context, may_wait)))
      refuse(access.line, "a volatile access ties the threads together");
  }
}

void refuse_dependent_threads(const NodePtr& body, const std::string& consequence) {
  refuse_traits(body, kBarrier | kWarpExchange | kOwnBlock, "ties the threads together");
  refuse_waiting(body);
  const NodePtr shared = find_node_or_in_callees(body, &Node::names_shared);
  if (shared) refuse(shared->line, fmt::format("'{}' is shared memory, and {}", shared->text, consequence));
}

void refuse_unseen_users(const Variant& variant, const Variable& array) {
  const NodePtr unseen = find_node_or_in_callees(variant.body, may_run_unseen_code);
  if (unseen) refuse(unseen->line, fmt::format("{} may use '{}'", describe_trait(*unseen), array.name));
  // The diff writes the plain name, which may then mean another array.
  const NodePtr qualified = find_node_or_in_callees(variant.body, [&](const Node& node) {
    return node.is(Kind::kVariable) && node.variable.get() == &array && node.span &&
           node.span.text().find("::") != std::string_view::npos;
  });
  if (qualified) refuse(qualified->line, fmt::format("'{}' is named through its namespace or class", array.name));
  for (const VariablePtr& other : shared_arrays(variant.body)) {
    if (other.get() != &array && other->type->extent == 0 && array.type->extent == 0)
      refuse(other->line,
             fmt::format("dynamic shared memory is declared both as '{}' and as '{}'", array.name, other->name));
  }
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/threads/lanes/single_stores.h"

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

SingleStores::SingleStores(const Variant& variant) : steady_(*variant.kernel->function, variant.body) {
  const NodePtr call = find_node(variant.body, [&](const Node& node) {
    return node.callee && !node.only_computes &&
           (effects_of(node.callee->body).writes_memory || find_trait(node.callee->body, kOutput));
  });
  if (call) refuse(call->line, describe_trait(*call) + " may store, which only one lane must");
  for (const Access& access : facts_of(variant).accesses) {
    const bool is_hidden =
        access.call ? writes_through(*access.call, false) : access.is_direct && !is_private(access.object);
    if (access.writes &&
        (access.space == Space::kUnknown || (access.space == Space::kLocal && (is_hidden || access.is_atomic))))
      refuse(access.line, "this store may be to one of the thread's own variables");
  }
}

// Of a library function: whether it may write to the thread's own variables, or else to other memory.
bool SingleStores::writes_through(const Node& call, bool is_own) const {
  return (call.traits & kWritesArguments) && std::ranges::any_of(call.children, [&](const NodePtr& argument) {
           return argument->is(Kind::kModify) ? is_private(argument->target()) == is_own
                                              : argument->type->is_pointer() && !argument->type->element->is_const &&
                                                    is_private_address(argument) == is_own;
         });
}

bool SingleStores::is_private(const NodePtr& object) const {
  if (object->selects_part()) return is_private(object->target());
  if (object->is(Kind::kSubscript) || object->is(Kind::kDereference)) return is_private_address((*object)[0]);
  return object->is(Kind::kVariable) && object->variable->storage == Storage::kPrivate;
}

// Also through casts, and variables that are declared with such an address and keep it.
bool SingleStores::is_private_address(const NodePtr& pointer) const {
  const NodePtr& bare = without_parens(pointer);
  if (bare->is(Kind::kCast)) return (*bare)[0]->type->is_pointer() && is_private_address((*bare)[0]);
  if (bare->is(Kind::kAddress)) return is_private(bare->target());
  const Variable* variable = loaded_variable(bare);
  const NodePtr value = steady_.only_value(variable);
  // One step back at most, so that the search ends.
  const auto is_read_pointer = [](const Node& node) { return node.is(Kind::kLoad) && node.type->is_pointer(); };
  return value && !find_node(value, is_read_pointer) && is_private_address(value);
}

// The other members skip a guarded statement, so it must leave them nothing.
void SingleStores::refuse_results(const NodePtr& statement, const Node& store) const {
  const Effects effects = effects_of(statement);
  const auto writes_own = [&](const Node& each) {
    return (each.is_write() && is_private(each.target()) && !effects.declares.contains(root_variable(each.target()))) ||
           writes_through(each, true);
  };
  if (!statement->is_statement() || find_node(statement, writes_own) || effects.jumps() || (effects.traits & kBarrier))
    refuse(store.line,
           statement->is(Kind::kExpression) || !statement->is_statement()
               ? "this store is a part of an expression that every lane needs"
               : "this store is in a statement that threads go through apart, and that does more than store");
}

NodePtr SingleStores::guarded(const NodePtr& node, const Plan& plan) const {
  const auto leaves_thread = [&](const Node& each) {
    return (each.is_write() && !is_private(each.target())) || (each.traits & (kAtomic | kOutput)) ||
           writes_through(each, false);
  };
  const NodePtr store = plan.spared.contains(node.get()) ? nullptr : find_node(node, leaves_thread);
  if (!store) return node;
  const Node& inner = node->is(Kind::kPragma) ? *node->body() : *node;
  if (!node->is_statement() || node->is(Kind::kExpression) ||
      (!plan.spared.contains(&inner) && !plan.may_enter(inner))) {
    refuse_results(node, *store);
    return plan.guard(node);
  }
  Nodes children;
  for (const NodePtr& child : node->children) children.push_back(guarded(child, plan));
  if (node->is(Kind::kFor) && children.front() != node->start()) refuse(store->line, "a loop's header stores");
  return with_children(node, children);
}

}  // namespace autotune::rewriter

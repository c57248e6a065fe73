#include "rewriter/rewrites/threads/lanes/single_stores.h"

#include <algorithm>

#include "rewriter/analysis/facts.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {

SingleStores::SingleStores(const Variant& variant) : steady_(*variant.kernel->function, variant.body) {
  const auto is_own_address = [&](const NodePtr& argument) {
    return !argument->type->is_pointer() || is_private_address(argument);
  };
  const NodePtr call = find_node(variant.body, [&](const Node& node) {
    if (node.callee)
      return !node.only_computes &&
             (effects_of(node.callee->body).writes_memory || find_trait(node.callee->body, kOutput));
    return (node.traits & kWritesArguments) && !std::ranges::all_of(node.children, is_own_address);
  });
  if (call) refuse(call->line, describe_trait(*call) + " may store, which only one lane must");
  for (const Access& access : facts_of(variant).accesses) {
    const bool is_hidden = access.is_direct && !is_private(access.object);
    if (access.writes &&
        (access.space == Space::kUnknown || (access.space == Space::kLocal && (is_hidden || access.is_atomic))))
      refuse(access.line, "this store may be to one of the thread's own variables");
  }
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

NodePtr SingleStores::guarded(const NodePtr& node, const std::set<const Node*>& spared,
                              const std::function<NodePtr(const NodePtr&)>& guard) const {
  const auto leaves_thread = [&](const Node& each) {
    return (each.is_write() && !is_private(each.target())) || (each.traits & (kAtomic | kOutput));
  };
  const auto writes_own = [&](const Node& each) {
    return (each.is_write() && is_private(each.target())) || (each.traits & kWritesArguments);
  };
  const NodePtr store = spared.contains(node.get()) ? nullptr : find_node(node, leaves_thread);
  if (!store) return node;
  if (!node->is_statement() || (node->is(Kind::kExpression) && find_node(node, writes_own)))
    refuse(store->line, "this store is a part of an expression that every lane needs");
  if (node->is(Kind::kExpression)) return guard(node);
  Nodes children;
  for (const NodePtr& child : node->children) children.push_back(guarded(child, spared, guard));
  if (node->is(Kind::kFor) && children.front() != node->start()) refuse(store->line, "a loop's header stores");
  return with_children(node, children);
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/threads/merge/shared_arrays.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/emit/code/shared_copies.h"
#include "rewriter/tree/effects.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// Whether the node is in a statement that runs once, under no condition.
bool is_in_plain_statement(const NodePtr& tree, const NodePtr& node) {
  if (tree->is(Kind::kExpression) || tree->is(Kind::kDeclaration)) return contains(tree, node);
  return tree->has_statement_list() &&
         std::ranges::any_of(tree->children, [&](const NodePtr& each) { return is_in_plain_statement(each, node); });
}

// Whether what it holds is needed during that one call alone.
bool can_be_used_in_turn(const NodePtr& body, const NodePtr& call, const Variable& variable) {
  const auto is_it = [&](const Node& node) { return node.variable.get() == &variable; };
  const auto uses_it = [&](const Node& node) {
    return is_it(node) || (node.callee && find_node_or_in_callees(node.callee->body, is_it));
  };
  const auto lets_it_out = [&](const Node& node) {
    return node.callee && has_its_address_taken(node.callee->body, variable);
  };
  return variable.type->bytes > 0 && !variable.hidden_use && find_trait(call->callee->body, kBarrier) &&
         count_nodes(body, uses_it) == 1 && is_in_plain_statement(body, call) &&
         !find_node_or_in_callees(call, lets_it_out);
}

Nodes shared_in(const Function& function) {
  Nodes mentions;
  find_node_or_in_callees(function.body, [&](const Node& node) {
    if (node.names_shared()) mentions.push_back(std::make_shared<Node>(node));
    return false;
  });
  return mentions;
}

}  // namespace

bool calls_user_of_shared(const NodePtr& tree) {
  return nullptr != find_node(tree, [](const Node& node) { return node.callee && !shared_in(*node.callee).empty(); });
}

void add_escaped_shared(PerCopy& per_copy, const NodePtr& body) {
  if (per_copy.block_axes() == 0) return;
  visit(body, [&](const NodePtr& node) {
    for (const NodePtr& use : node->callee ? shared_in(*node->callee) : Nodes()) {
      if (!can_be_used_in_turn(body, node, *use->variable))
        refuse(use->line, fmt::format("'{}' is shared memory that a function uses by its name", use->text));
    }
    if (!node->names_shared()) return;
    const Variable& variable = *node->variable;
    refuse_hidden_use(variable);
    if (variable.type->bytes == 0)
      refuse(variable.line,
             fmt::format("'{}' is dynamic shared memory, which needs specialize(shared,BYTES)", variable.name));
    if (has_its_address_taken(body, variable)) per_copy.add(variable, per_copy.block_axes());
  });
}

NodePtr with_shared_copies(const PerCopy& per_copy, const NodePtr& body) {
  std::map<const Variable*, std::vector<LeadingDimension>> added;
  for (const auto& [variable, axes] : per_copy.variables()) {
    for (std::size_t index = 0; const CopyAxis& copy : per_copy.copies())
      if ((axes >> index++ & 1) && variable->storage == Storage::kShared)
        added[variable].push_back({copy.factor, copy.counter});
  }
  return with_shared_copies(body, added);
}

}  // namespace autotune::rewriter

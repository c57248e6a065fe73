#include "rewriter/rewrites/latency/idle_variables.h"

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

bool is_read(const NodePtr& tree, const Variable& variable) {
  const int mentions =
      count_nodes(tree, [&](const Node& node) { return node.is(Kind::kVariable) && node.variable.get() == &variable; });
  return mentions > count_writes(tree, &variable);
}

}  // namespace

NodePtr without_idle_variables(const NodePtr& body, const NodePtr& original) {
  const auto is_idle = [&](const Variable* variable) {
    return is_own(variable) && declarator_of(body, *variable) && is_read(original, *variable) &&
           !is_read(body, *variable);
  };
  const auto is_idle_store = [&](const Node& node) {
    return node.is_write() && is_idle(root_variable(node.target())) &&
           std::ranges::all_of(node.children, [](const NodePtr& part) { return effects_of(part).is_pure(); });
  };
  const auto can_go = [&](const NodePtr& declarator) {
    return is_idle(declarator->variable.get()) && count_writes(body, declarator->variable.get()) == 0 &&
           effects_of(declarator->initial_value()).is_pure();
  };
  const NodePtr result = transform(body, [&](const Node& was, const NodePtr& now) {
    if (!was.is(Kind::kBlock) && !was.is(Kind::kSequence)) return now;
    Nodes statements;
    for (const NodePtr& statement : now->children) {
      const Nodes declarators = statement->is(Kind::kDeclaration) ? statement->children : Nodes{};
      if (!declarators.empty() && has_text(statement) && std::ranges::all_of(declarators, can_go)) continue;
      if (statement->is(Kind::kExpression) && has_text(statement) && is_idle_store(*(*statement)[0])) continue;
      statements.push_back(statement);
      for (const NodePtr& each : declarators) {
        if (is_idle(each->variable.get()) && !each->initial_value()->is(Kind::kEmpty))
          statements.push_back(
              build::statement(build::call("static_cast<void>", {build::value_of(each->variable)}, bool_type())));
      }
    }
    if (statements == now->children) return now;
    return was.is(Kind::kBlock) ? build::block(statements) : build::sequence(statements);
  });
  return result == body ? body : without_idle_variables(result, original);
}

}  // namespace autotune::rewriter

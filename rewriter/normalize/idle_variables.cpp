#include "rewriter/normalize/idle_variables.h"

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

// The write that the statement is, if it does nothing else. Null otherwise.
const Node* lone_write(const NodePtr& statement) {
  const Node* write = statement->is(Kind::kExpression) && has_text(statement) ? (*statement)[0].get() : nullptr;
  const bool is_lone =
      write && (write->is(Kind::kAssign) || write->is(Kind::kIncrement)) &&
      std::ranges::all_of(write->children, [](const NodePtr& part) { return effects_of(part).is_pure(); });
  return is_lone ? write : nullptr;
}

// Other than by an update that is a statement of a list, and so can go.
bool is_read(const NodePtr& tree, const Variable& variable) {
  int reads = 0;
  visit(tree, [&](const NodePtr& node) {
    reads += node->is(Kind::kVariable) && node->variable.get() == &variable;
    reads -= node->is(Kind::kAssign, "=") && writes(*node, &variable);
    for (const NodePtr& statement : node->has_statement_list() ? node->children : Nodes{}) {
      const Node* write = lone_write(statement);
      reads -= write && write->text != "=" && writes(*write, &variable);
    }
  });
  return reads > 0;
}

}  // namespace

NodePtr without_idle_variables(const NodePtr& body, const NodePtr& original,
                               const std::vector<VariablePtr>& parameters) {
  const auto is_idle = [&](const Variable* variable) {
    return is_own(variable) && !variable->is_reference && !variable->is_named_in_type &&
           (declarator_of(body, *variable) || std::ranges::count(parameters, variable, &VariablePtr::get) > 0) &&
           is_read(original, *variable) && !is_read(body, *variable);
  };
  const auto can_go = [&](const NodePtr& declarator) {
    return is_idle(declarator->variable.get()) && count_writes(body, declarator->variable.get()) == 0 &&
           effects_of(declarator->initial_value()).is_pure();
  };
  const NodePtr result = transform(body, [&](const Node& was, const NodePtr& now) {
    if (!was.has_statement_list()) return now;
    Nodes statements;
    for (const NodePtr& statement : now->children) {
      const Nodes declarators = statement->is(Kind::kDeclaration) ? statement->children : Nodes{};
      if (!declarators.empty() && has_text(statement) && statement->text.empty() &&
          std::ranges::all_of(declarators, can_go))
        continue;
      if (const Node* write = lone_write(statement); write && is_idle(root_variable(write->target()))) continue;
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
  return result == body ? body : without_idle_variables(result, original, parameters);
}

}  // namespace autotune::rewriter

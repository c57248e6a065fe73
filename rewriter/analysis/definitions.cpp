#include "rewriter/analysis/definitions.h"

#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

// The kVariable that a kLoad reads, or null.
const Node* loaded_name(const Node& node) {
  if (!node.is(Kind::kLoad) || !node.implicit) return nullptr;
  const Node* object = without_parens(node[0]).get();
  return object->is(Kind::kVariable) ? object : nullptr;
}

bool declares_other_names(const Node& node) {
  return (node.is(Kind::kText) && node.text != ";") || (node.is(Kind::kDeclaration) && !node.text.empty()) ||
         (node.is(Kind::kDeclarator) &&
          (node.variable->storage == Storage::kGlobal || node.variable->is_named_in_type || node.variable->hidden_use));
}

}  // namespace

bool may_add_floats(const NodePtr& tree) {
  return nullptr != find_node_or_in_callees(tree, [](const Node& node) {
           const auto is_exact = [](const Node& part) { return part.type->is_integral() || part.type->is_pointer(); };
           if (node.is(Kind::kIncrement)) return !is_exact(node);
           if ((node.is(Kind::kBinary) || node.is(Kind::kAssign)) && node.text.find_first_of("+-") == 0)
             return !is_exact(node) || !is_exact(*node[1]);
           return node.is(Kind::kCall) && !node.callee && !is_exact(node);
         });
}

bool is_harmless(const NodePtr& expression) {
  return !find_node_or_in_callees(expression, [](const Node& node) {
    return node.is_loop() || (node.is_division() && constant_value(node[1]).value_or(0) == 0);
  });
}

NodePtr substitute(const NodePtr& tree, const Variable* variable, const NodePtr& value) {
  return transform(tree, [&](const Node&, const NodePtr& now) {
    const Node* name = loaded_name(*now);
    return name && name->variable.get() == variable ? value : now;
  });
}

void Definitions::define(const Variable* variable, const NodePtr& value, const VariablePtr& copy) {
  const Type& type = *variable->type;
  const bool is_simple = (type.is_integral() || type.is_pointer()) && !variable->is_reference &&
                         variable->storage == Storage::kPrivate && !value->is(Kind::kEmpty) && !value->is(Kind::kList);
  const NodePtr resolved = is_simple && has_text(value) ? meaning_of(build::converted(value, variable->type)) : nullptr;
  *this = inside(value);
  unavailable_.insert(variable);
  definitions_.erase(variable);
  if (resolved) definitions_[variable] = {resolved, copy};
}

void Definitions::pass(const NodePtr& statement) {
  const bool is_per_copy = statement->is(Kind::kCopies);
  const Node& node = is_per_copy ? *(*statement)[0] : *statement;
  if (node.is(Kind::kDeclaration) && !is_per_copy && !find_node(statement, declares_other_names)) {
    for (const NodePtr& declarator : node.children)
      define(declarator->variable.get(), declarator->initial_value(), nullptr);
  } else if (node.is(Kind::kExpression) && node[0]->is(Kind::kAssign, "=") && (*node[0])[0]->is(Kind::kVariable)) {
    define((*node[0])[0]->variable.get(), (*node[0])[1], statement->variable);
  } else {
    *this = inside(statement);
  }
}

Definitions Definitions::inside(const NodePtr& statement) const {
  Definitions result = *this;
  if (find_node(statement, declares_other_names)) result.has_new_names_ = true;
  for (const Variable* variable : effects_of(statement).writes) {
    result.unavailable_.insert(variable);
    result.definitions_.erase(variable);
  }
  return result;
}

void Definitions::allow(const Variable* counter) {
  unavailable_.erase(counter);
  definitions_.erase(counter);
}

NodePtr Definitions::at_start(const NodePtr& expression) const {
  const NodePtr result = meaning_of(expression);
  return result && !may_add_floats(result) ? result : nullptr;
}

NodePtr Definitions::meaning_of(const NodePtr& expression) const {
  constexpr int kMostNodes = 200;
  const Effects effects = effects_of(expression);
  if (has_new_names_ || !effects.is_pure() || effects.reads_memory) return nullptr;

  int unresolved = 0;
  NodePtr result = transform(expression, [&](const Node& was, const NodePtr& now) -> NodePtr {
    unresolved += was.is(Kind::kVariable) && unavailable_.contains(was.variable.get());
    const Node* name = loaded_name(*now);
    const auto known = name ? definitions_.find(name->variable.get()) : definitions_.end();
    if (known == definitions_.end() || !has_text(now)) return now;
    --unresolved;
    const auto& [value, copy] = known->second;
    return copy && !name->children.empty() ? substitute(value, copy.get(), (*name)[0]) : value;
  });
  const int nodes = count_nodes(result, [](const Node&) { return true; });
  return unresolved == 0 && nodes <= kMostNodes ? result : nullptr;
}

}  // namespace autotune::rewriter

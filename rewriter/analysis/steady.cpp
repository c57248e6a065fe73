#include "rewriter/analysis/steady.h"

#include <algorithm>

#include "rewriter/analysis/definitions.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {

namespace {

bool is_name(const Node& node) { return node.is(Kind::kConstant) || node.is(Kind::kVariable) || node.is(Kind::kCall); }

}  // namespace

bool fetches_texture(const NodePtr& node) {
  return nullptr != find_node_or_in_callees(node, [](const Node& each) {
           return each.is(Kind::kCall) && !each.callee && each.text.starts_with("tex");
         });
}

SteadyVariables::SteadyVariables(const Function& kernel, const NodePtr& body) {
  std::map<const Variable*, int> writes;
  std::map<std::string, int> declarations;
  for (const VariablePtr& parameter : kernel.parameters) {
    values_[parameter.get()] = nullptr;
    ++writes[parameter.get()];
    ++declarations[parameter->name];
  }
  std::set<std::string> used;
  visit(body, [&](const NodePtr& node) {
    if (is_name(*node)) used.insert(node->text);
    if (node->is_write()) ++writes[root_variable((*node)[0])];
    if (!node->is(Kind::kDeclarator)) return;
    ++declarations[node->variable->name];
    if (used.contains(node->variable->name)) hidden_.insert(node->variable->name);
    if ((*node)[0]->is(Kind::kEmpty)) return;
    values_[node->variable.get()] = (*node)[0];
    ++writes[node->variable.get()];
  });
  // `int i; ... i = threadIdx.x;`, where that runs exactly once.

  for (const NodePtr& statement : build::flat_statements(body)) {
    const Node& first = statement->is(Kind::kExpression) ? *(*statement)[0] : *statement;
    if (first.is(Kind::kAssign, "=") && first[0]->is(Kind::kVariable))
      values_.try_emplace(first[0]->variable.get(), first[1]);
  }
  std::erase_if(values_, [&](const auto& entry) {
    const Variable& variable = *entry.first;
    return writes[&variable] != 1 || declarations[variable.name] != 1 || variable.escaped || variable.is_reference ||
           variable.storage != Storage::kPrivate;
  });
}

bool SteadyVariables::is_steady(const NodePtr& expression) const {
  const Effects effects = effects_of(expression);
  const auto may_be_hidden = [&](const Node& node) { return is_name(node) && hidden_.contains(node.text); };
  return has_text(expression) && effects.is_pure() && !effects.reads_memory && is_harmless(expression) &&
         !fetches_texture(expression) && !find_node(expression, may_be_hidden) &&
         std::ranges::all_of(effects.reads, [&](const Variable* variable) { return values_.contains(variable); });
}

NodePtr SteadyVariables::definition(const Variable* variable) const {
  const auto known = values_.find(variable);
  if (known == values_.end() || !known->second || known->second->is(Kind::kList) || !is_steady(known->second) ||
      !(variable->type->is_integral() || variable->type->is_pointer()))
    return nullptr;
  return build::converted(known->second, variable->type);
}

NodePtr SteadyVariables::with_thread_index(const NodePtr& expression, const Variables& uniform) const {
  NodePtr result = expression;
  for (const Variable* variable : effects_of(expression).reads) {
    if (uniform.contains(variable) || (values_.contains(variable) && !values_.at(variable))) continue;
    const NodePtr defined = definition(variable);
    const bool is_circular = defined && effects_of(defined).reads.contains(variable);
    const NodePtr spelled_out = defined && !is_circular ? with_thread_index(defined, {}) : nullptr;
    if (!spelled_out) return nullptr;
    if (effects_of(spelled_out).thread_axes != 0) result = substitute(result, variable, spelled_out);
  }
  return result;
}

}  // namespace autotune::rewriter

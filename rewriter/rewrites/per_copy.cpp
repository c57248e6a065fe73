#include "rewriter/rewrites/per_copy.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// A return becomes `continue`, unless it stands in an inner loop or a macro. A lambda then gives it something to leave.
NodePtr ending_only_this_turn(const NodePtr& body) {
  const NodePtr awkward = find_node(body, [](const Node& node) {
    if (node.is(Kind::kReturn)) return !node.span || !node.children.empty();
    return node.is_loop() &&
           std::ranges::any_of(node.children, [](const NodePtr& part) { return effects_of(part).returns; });
  });
  if (awkward) return build::make({.kind = Kind::kLambda, .children = {build::block(statements_of(body))}});
  return transform(body, [](const Node& was, const NodePtr& now) {
    return was.is(Kind::kReturn) ? build::jump(Kind::kContinue) : now;
  });
}

bool fits_in_array(const Variable& variable) {
  const bool keeps_alignment = variable.alignment.empty() || variable.type->bytes % std::stoi(variable.alignment) == 0;
  return !variable.is_reference && innermost(*variable.type).is_plain && keeps_alignment;
}

// Whether assignments can give the variable its initial value.
bool can_assign(const Variable& variable, const NodePtr& value) {
  if (!variable.type->is_array() || value->is(Kind::kEmpty)) return true;
  return value->is(Kind::kList) &&
         (is_all_zeros(value) || (variable.type->element->is_arithmetic() && can_take_apart(value)));
}

}  // namespace

void PerCopy::add(const Variable& variable) {
  if (variable.storage != Storage::kPrivate || names_.contains(&variable)) return;
  const bool is_parameter = std::ranges::count(variant_.kernel->function->parameters, &variable, &VariablePtr::get) > 0;
  names_[&variable] = is_parameter ? variant_.local_name(variable.name + "_of") : variable.name;
}

bool PerCopy::differs(const NodePtr& node) const {
  const auto is_per_copy = [&](const Node& each) {
    return each.variable && (each.variable == copies_.counter || names_.contains(each.variable.get()));
  };
  if (find_node(node, is_per_copy)) return true;
  const Effects effects = effects_of(node);
  return effects.writes_memory || effects.traits != 0;
}

NodePtr PerCopy::indexed(const NodePtr& node) const {
  Variables local;
  visit(node, [&](const NodePtr& each) {
    if (each->is(Kind::kDeclarator)) local.insert(each->variable.get());
  });
  return transform(duplicate(node), [&](const Node& was, const NodePtr& now) {
    const auto name = was.is(Kind::kVariable) ? names_.find(was.variable.get()) : names_.end();
    if (name == names_.end() || local.contains(name->first)) return now;
    return build::make({.kind = Kind::kVariable,
                        .children = {build::value_of(copies_.counter)},
                        .text = name->second,
                        .type = was.type,
                        .variable = was.variable,
                        .line = was.line});
  });
}

NodePtr PerCopy::loop(const NodePtr& body) const {
  return build::make({.kind = Kind::kCopies, .children = {body}, .variable = copies_.counter, .value = copies_.count});
}

NodePtr PerCopy::in_turn(const Nodes& statements) {
  const NodePtr body = build::body(statements);
  const Effects effects = effects_of(body);
  for (const Variable* variable : effects.writes)
    if (!effects.declares.contains(variable)) add(*variable);
  return loop(effects.returns ? ending_only_this_turn(indexed(body)) : indexed(body));
}

NodePtr PerCopy::array_declaration(const VariablePtr& variable, NodePtr value) const {
  refuse_hidden_use(*variable);
  const NodePtr declarator = build::make({.kind = Kind::kDeclarator,
                                          .children = {std::move(value)},
                                          .text = names_.at(variable.get()),
                                          .type = assignable(variable->type),
                                          .variable = variable,
                                          .value = copies_.count,
                                          .line = variable->line});
  return build::make({.kind = Kind::kDeclaration, .children = {declarator}});
}

NodePtr PerCopy::declare_one(const Node& declarator) {
  const VariablePtr& variable = declarator.variable;
  const NodePtr& value = declarator[0];
  if (differs(value)) add(*variable);
  if (!names_.contains(variable.get())) return build::declaration(variable, value);
  if (value->is(Kind::kEmpty)) return array_declaration(variable, value);

  const auto set = [&](const NodePtr& object, const NodePtr& to) {
    const NodePtr typed = object->type->kind == Type::Kind::kRecord ? build::converted(to, object->type) : to;
    return in_turn({build::at(variable->line, build::statement(build::assign(object, "=", typed)))});
  };
  if (!variable->type->is_array())
    return build::sequence({array_declaration(variable, build::empty()), set(build::name(variable), value)});

  Nodes statements{array_declaration(variable, build::empty_list())};
  if (value->is(Kind::kList) && is_all_zeros(value)) return statements[0];
  for (std::int64_t index = 0; const NodePtr& element : value->children)
    statements.push_back(set(build::subscript(build::name(variable), build::constant(index++)), element));
  return build::sequence(statements);
}

bool PerCopy::can_declare(const NodePtr& statement) const {
  const auto declares = [](const NodePtr& each) { return each->is(Kind::kDeclaration) || each->is(Kind::kText); };
  if (statement->is(Kind::kSequence)) return !differs(statement) || std::ranges::none_of(statement->children, declares);
  if (!statement->is(Kind::kDeclaration) || !differs(statement)) return true;
  return statement->text.empty() && std::ranges::all_of(statement->children, [](const NodePtr& declarator) {
           const Variable& variable = *declarator->variable;
           return variable.storage == Storage::kPrivate && has_text((*declarator)[0]) && fits_in_array(variable) &&
                  can_assign(variable, (*declarator)[0]);
         });
}

NodePtr PerCopy::declare(const NodePtr& declaration) {
  Nodes statements;
  for (const NodePtr& declarator : declaration->children) statements.push_back(declare_one(*declarator));
  return build::sequence(statements);
}

NodePtr PerCopy::copy_parameters() const {
  Nodes statements;
  for (const VariablePtr& parameter : variant_.kernel->function->parameters) {
    if (!names_.contains(parameter.get())) continue;
    if (!fits_in_array(*parameter))
      refuse(parameter->line,
             fmt::format("each thread may change '{}', an object that cannot be put in an array", parameter->name));
    statements.push_back(array_declaration(parameter, build::empty()));
    statements.push_back(
        loop(build::statement(build::assign(indexed(build::name(parameter)), "=", build::value_of(parameter)))));
  }
  return build::sequence(statements);
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/threads/merge/per_copy.h"

#include <fmt/format.h>

#include <algorithm>

#include "rewriter/tree/build.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// A return becomes `continue`, unless it stands in an inner loop or a macro. A lambda then gives it something to leave.
NodePtr ending_only_this_turn(const NodePtr& body) {
  const NodePtr awkward = find_node(body, [](const Node& node) {
    if (node.is(Kind::kReturn)) return (node.parsed && !node.span) || !node.children.empty();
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

PerCopy::PerCopy(Variant& variant, const Copies& copies)
    : variant_(variant), copies_(copies), block_axes_(axes_of_sort(copies, CopyAxis::Sort::kBlocks)) {}

void PerCopy::add(const Variable& variable, CopyAxes axes) {
  if (variable.storage != Storage::kPrivate) axes &= variable.storage == Storage::kShared ? block_axes_ : 0;
  if (axes == 0) return;
  axes_[&variable] |= axes;
  if (names_.contains(&variable)) return;
  const bool is_parameter = variant_.kernel->function->has_parameter(&variable);
  names_[&variable] = is_parameter ? variant_.local_name(variable.name + "_of") : variable.name;
}

CopyAxes PerCopy::axes_of_variable(const Variable* variable) const {
  const auto counted = std::ranges::find(copies_, variable, [](const CopyAxis& each) { return each.counter.get(); });
  if (counted != copies_.end()) return 1U << (counted - copies_.begin());
  return axes_.contains(variable) ? axes_.at(variable) : 0;
}

CopyAxes PerCopy::axes_of_value(const NodePtr& node) const {
  CopyAxes axes = 0;
  visit(node, [&](const NodePtr& each) { axes |= each->variable ? axes_of_variable(each->variable.get()) : 0; });
  return axes;
}

CopyAxes PerCopy::axes_of(const NodePtr& node) const {
  CopyAxes axes = axes_of_value(node);
  visit(node, [&](const NodePtr& each) {
    if ((each->traits & ~(kBarrier | kOwnBlock)) || (each->callee && effects_of(each->callee->body).writes_memory))
      axes = all_axes();
    if (each->callee && effects_of(each->callee->body).traits) axes = all_axes();
    if (!each->is_write()) return;
    // Blocks that would fill a shared array alike fill one between them.
    const Variable* root = root_variable((*each)[0]);
    if (root && root->storage == Storage::kShared) axes |= all_axes() & ~block_axes_;
    if (!root || root->storage == Storage::kGlobal) axes = all_axes();
  });
  return axes;
}

NodePtr PerCopy::indexed(const NodePtr& node) const {
  Variables local;
  visit(node, [&](const NodePtr& each) {
    if (each->is(Kind::kDeclarator)) local.insert(each->variable.get());
  });
  return transform(duplicate(node), [&](const Node& was, const NodePtr& now) {
    const Variable* variable = was.variable.get();
    if (!was.is(Kind::kVariable) || !axes_.contains(variable) || local.contains(variable) ||
        variable->storage != Storage::kPrivate)
      return now;
    Nodes indices;
    for (std::size_t index = 0; index < copies_.size(); ++index)
      if (axes_.at(variable) >> index & 1) indices.push_back(build::value_of(copies_[index].counter));
    return build::make({.kind = Kind::kVariable,
                        .children = indices,
                        .text = names_.at(variable),
                        .type = was.type,
                        .variable = was.variable,
                        .axis = static_cast<int>(axes_.at(variable)),
                        .line = was.line});
  });
}

Node PerCopy::loop_along(int index) const {
  const CopyAxis& copy = copies_[index];
  return {.kind = Kind::kCopies,
          .text = copy.factor->text,
          .variable = copy.counter,
          .value = copy.count,
          .axis = 1 << index};
}

NodePtr PerCopy::loops(NodePtr body, CopyAxes axes) const {
  for (int index = static_cast<int>(copies_.size()) - 1; index >= 0; --index) {
    if (!(axes >> index & 1)) continue;
    Node loop = loop_along(index);
    loop.children = {body};
    body = build::make(loop);
  }
  return body;
}

NodePtr PerCopy::in_turn(const NodePtr& statement, CopyAxes axes) {
  const Effects effects = effects_of(statement);
  for (const Variable* variable : effects.writes)
    if (!effects.declares.contains(variable)) add(*variable, axes);
  visit(statement, [&](const NodePtr& node) {
    const bool writes = node->is_write() || node->is(Kind::kAddress);
    const Variable* root = writes ? root_variable((*node)[0]) : nullptr;
    if (root && root->storage == Storage::kShared) add(*root, axes);
  });
  if (axes == 0) return statement;
  return loops(effects.returns ? ending_only_this_turn(indexed(statement)) : indexed(statement), axes);
}

NodePtr PerCopy::array_declaration(const VariablePtr& variable, NodePtr value) const {
  refuse_hidden_use(*variable);
  const CopyAxes axes = axes_.at(variable.get());
  std::string name = names_.at(variable.get());
  std::int64_t count = 1;
  for (std::size_t index = 0; index < copies_.size(); ++index) {
    if (!(axes >> index & 1)) continue;
    name += "[" + copies_[index].factor->text + "]";
    count *= copies_[index].count;
  }
  const NodePtr declarator = build::make({.kind = Kind::kDeclarator,
                                          .children = {std::move(value)},
                                          .text = name,
                                          .type = assignable(variable->type),
                                          .variable = variable,
                                          .value = count,
                                          .axis = static_cast<int>(axes),
                                          .line = variable->line});
  return build::make({.kind = Kind::kDeclaration, .children = {declarator}});
}

bool PerCopy::can_declare(const NodePtr& statement) const {
  const auto declares = [](const NodePtr& each) { return each->is(Kind::kDeclaration) || each->is(Kind::kText); };
  if (statement->is(Kind::kSequence) && statement->parsed)
    return axes_of(statement) == 0 || std::ranges::none_of(statement->children, declares);
  if (!statement->is(Kind::kDeclaration) || (*statement)[0]->variable->storage == Storage::kShared ||
      axes_of(statement) == 0)
    return true;
  return statement->text.empty() && std::ranges::all_of(statement->children, [](const NodePtr& declarator) {
           const Variable& variable = *declarator->variable;
           return variable.storage == Storage::kPrivate && has_text(declarator->initial_value()) &&
                  fits_in_array(variable) && can_assign(variable, declarator->initial_value());
         });
}

NodePtr PerCopy::copy_parameters() const {
  Nodes statements;
  for (const VariablePtr& parameter : variant_.kernel->function->parameters) {
    if (!axes_.contains(parameter.get())) continue;
    if (!fits_in_array(*parameter))
      refuse(parameter->line,
             fmt::format("each thread may change '{}', an object that cannot be put in an array", parameter->name));
    const NodePtr fill = build::assign(indexed(build::name(parameter)), "=", build::value_of(parameter));
    statements.push_back(array_declaration(parameter, build::empty()));
    statements.push_back(loops(build::statement(fill), axes_.at(parameter.get())));
  }
  return build::sequence(statements);
}

}  // namespace autotune::rewriter

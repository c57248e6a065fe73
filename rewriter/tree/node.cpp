#include "rewriter/tree/node.h"

#include <algorithm>
#include <set>
#include <utility>

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

std::shared_ptr<Node> derive(const NodePtr& node) {
  Deadline::step();
  auto derived = std::make_shared<Node>(*node);
  if (node->parsed && !node->original) derived->original = node;
  return derived;
}

NodePtr find_through_calls(const NodePtr& node, const std::function<bool(const Node&)>& matches,
                           std::set<const Function*>& searched) {
  NodePtr in_callee;
  NodePtr found = find_node(node, [&](const Node& each) {
    if (matches(each)) return true;
    if (each.callee && searched.insert(each.callee.get()).second)
      in_callee = find_through_calls(each.callee->body, matches, searched);
    return in_callee != nullptr;
  });
  return in_callee ? in_callee : found;
}

// For two with one `text` and `value`. Only an integer's value is known, and the text may be empty or lack a qualifier.
bool same_constant(const Node& a, const Node& b) {
  if (a.value) return !a.text.empty() || (a.type->bytes == b.type->bytes && a.type->is_signed == b.type->is_signed);
  if (a.span && b.span) return a.span.text() == b.span.text();
  return &a == &b || !a.parsed || !b.parsed || a.text.find_first_of("0123456789.") == 0;
}

}  // namespace

Span Function::written_body() const {
  return body->span && body->span.file->expansion ? body->span.file->expansion->written : body->span;
}

bool Function::has_parameter(const Variable* variable) const {
  return std::ranges::count(parameters, variable, &VariablePtr::get) > 0;
}

NodePtr with_children(const NodePtr& node, Nodes children) {
  if (children == node->children) return node;
  auto result = derive(node);
  result->children = std::move(children);
  if (result->is(Kind::kParen)) result->type = (*result)[0]->type;
  if (result->is(Kind::kSubscript)) result->type = (*result)[0]->type->element;
  return result;
}

NodePtr with_child(const NodePtr& node, std::size_t index, NodePtr child) {
  Nodes children = node->children;
  children[index] = std::move(child);
  return with_children(node, std::move(children));
}

NodePtr with_body(const NodePtr& node, NodePtr body) {
  return with_child(node, node->body_position(), std::move(body));
}

NodePtr with_type(const NodePtr& node, TypePtr type) {
  auto result = derive(node);
  result->type = std::move(type);
  return result;
}

NodePtr with_role(const NodePtr& node, Role role) {
  auto result = derive(node);
  result->role = role;
  return result;
}

NodePtr with_variable(const NodePtr& node, const VariablePtr& variable) {
  auto result = derive(node);
  result->variable = variable;
  result->type = variable->type;
  return result;
}

NodePtr duplicate(const NodePtr& node) {
  auto result = derive(node);
  for (NodePtr& child : result->children) child = duplicate(child);
  return result;
}

void visit(const NodePtr& node, const std::function<void(const NodePtr&)>& visitor) {
  Deadline::step();
  visitor(node);
  for (const NodePtr& child : node->children) visit(child, visitor);
}

NodePtr find_node(const NodePtr& node, const std::function<bool(const Node&)>& matches) {
  Deadline::step();
  if (matches(*node)) return node;
  for (const NodePtr& child : node->children)
    if (NodePtr found = find_node(child, matches)) return found;
  return nullptr;
}

int count_nodes(const NodePtr& node, const std::function<bool(const Node&)>& matches) {
  int count = 0;
  visit(node, [&](const NodePtr& each) { count += matches(*each); });
  return count;
}

bool contains(const NodePtr& tree, const NodePtr& part) {
  return nullptr != find_node(tree, [&](const Node& node) { return &node == part.get(); });
}

NodePtr declarator_of(const NodePtr& tree, const Variable& variable) {
  return find_node(tree, [&](const Node& node) { return node.declares(variable); });
}

NodePtr mention_of(const NodePtr& tree, const Variable& variable) {
  return find_node(tree, [&](const Node& node) { return node.variable.get() == &variable; });
}

void visit_with_callees(const NodePtr& node, const std::function<void(const Node&)>& visitor) {
  find_node_or_in_callees(node, [&](const Node& each) {
    visitor(each);
    return false;
  });
}

NodePtr find_node_or_in_callees(const NodePtr& node, const std::function<bool(const Node&)>& matches) {
  std::set<const Function*> searched;
  return find_through_calls(node, matches, searched);
}

NodePtr mention_in_callees(const NodePtr& tree, const Variable& variable) {
  const auto mentions = [&](const Node& node) { return node.variable.get() == &variable; };
  NodePtr found;
  visit(tree, [&](const NodePtr& node) {
    if (!found && node->callee) found = find_node_or_in_callees(node->callee->body, mentions);
  });
  return found;
}

NodePtr transform(const NodePtr& node, const std::function<NodePtr(const Node& was, const NodePtr& now)>& change) {
  Deadline::step();
  Nodes children;
  children.reserve(node->children.size());
  for (const NodePtr& child : node->children) children.push_back(transform(child, change));
  return change(*node, with_children(node, std::move(children)));
}

NodePtr with_replaced(const NodePtr& tree, const NodePtr& part, const NodePtr& replacement) {
  return transform(tree, [&](const Node& was, const NodePtr& now) { return &was == part.get() ? replacement : now; });
}

bool same_expression(const NodePtr& left, const NodePtr& right) {
  Deadline::step();
  const Node& a = *without_parens(left);
  const Node& b = *without_parens(right);
  if (a.kind != b.kind || a.text != b.text || a.variable != b.variable || a.callee != b.callee || a.value != b.value ||
      a.builtin != b.builtin || a.axis != b.axis || a.postfix != b.postfix || a.is(Kind::kOpaque))
    return false;
  if (a.is(Kind::kConstant) && !same_constant(a, b)) return false;
  if (a.library_function != 0 && b.library_function != 0 && a.library_function != b.library_function) return false;
  if ((a.is(Kind::kCast) || a.is(Kind::kList)) && a.type && b.type && declare(*a.type) != declare(*b.type))
    return false;
  return std::ranges::equal(a.children, b.children, same_expression);
}

void add_once(Nodes& expressions, const NodePtr& expression) {
  if (std::ranges::none_of(expressions, [&](const NodePtr& other) { return same_expression(other, expression); }))
    expressions.push_back(expression);
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): these give a part of a tree that the caller holds
const NodePtr& without_parens(const NodePtr& node) {
  return node->is(Kind::kParen) ? without_parens((*node)[0]) : node;
}

const NodePtr& without_conversions(const NodePtr& node) {
  const bool transparent = node->is(Kind::kParen) || (node->is(Kind::kCast) && node->implicit);
  return transparent ? without_conversions((*node)[0]) : node;
}

// NOLINTEND(bugprone-return-const-ref-from-parameter)

const Variable* root_variable(const NodePtr& object) {
  switch (object->kind) {
    case Kind::kVariable: return object->variable.get();
    case Kind::kParen:
    case Kind::kMember: return root_variable((*object)[0]);
    case Kind::kSubscript: return (*object)[0]->type->is_array() ? root_variable((*object)[0]) : nullptr;
    case Kind::kDereference: {
      const Variable* pointer = loaded_variable((*object)[0]);
      return pointer && pointer->borrowed ? pointer : nullptr;
    }
    default: return nullptr;
  }
}

const Variable* loaded_variable(const NodePtr& expression) {
  const Node& load = *without_conversions(expression);
  if (!load.is(Kind::kLoad)) return nullptr;
  const Node& object = *without_parens(load[0]);
  return object.is(Kind::kVariable) ? object.variable.get() : nullptr;
}

Nodes statements_of(const NodePtr& statement) {
  if (statement->is(Kind::kEmpty)) return {};
  const bool is_list = statement->has_statement_list();
  return is_list && can_take_apart(statement) ? statement->children : Nodes{statement};
}

Nodes without_comments(Nodes statements) {
  std::erase_if(statements, [](const NodePtr& statement) { return statement->is(Kind::kComment); });
  return statements;
}

std::optional<std::int64_t> constant_value(const NodePtr& expression) {
  const Node& node = *without_conversions(expression);
  return node.is(Kind::kConstant) ? node.value : std::nullopt;
}

std::optional<std::int64_t> literal_value(const NodePtr& expression) {
  const Node& node = *without_conversions(expression);
  const bool is_digits = node.is(Kind::kConstant) && !node.text.empty() && node.text[0] >= '0' && node.text[0] <= '9';
  return is_digits && (!node.parsed || (node.span && node.span.text() == node.text)) ? node.value : std::nullopt;
}

bool is_all_zeros(const NodePtr& value) {
  const Node& node = *without_conversions(value);
  if (node.is(Kind::kList)) return std::ranges::all_of(node.children, is_all_zeros);
  if (!node.is(Kind::kConstant)) return false;
  if (node.text == kLeftOut) return true;
  if (node.text == "false") return node.span && node.span.text() == node.text;
  return node.span && node.span.text() == node.text && node.text.find_first_of("0.") == 0 &&
         node.text.find_first_not_of("0.fFuUlL") == std::string::npos;
}

bool Node::borrows(std::size_t position) const {
  return callee && position < callee->parameters.size() && callee->parameters[position]->borrowed;
}

bool has_text(const NodePtr& node) {
  if (node->implicit) return has_text((*node)[0]);
  return !node->parsed || node->span || node->is(Kind::kEmpty) || node->is(Kind::kComment);
}

bool can_take_apart(const NodePtr& node) { return std::ranges::all_of(node->children, has_text); }

}  // namespace autotune::rewriter

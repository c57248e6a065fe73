#include "rewriter/tree/build.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "rewriter/tree/checks.h"
#include "rewriter/tree/implicit.h"

namespace autotune::rewriter::build {
namespace {

const std::map<std::string, std::string>& opposite_comparisons() {
  static const std::map<std::string, std::string> opposites{{"<", ">="}, {">=", "<"},  {">", "<="},
                                                            {"<=", ">"}, {"==", "!="}, {"!=", "=="}};
  return opposites;
}

NodePtr wrap(Kind kind, NodePtr child, TypePtr type, bool implicit) {
  return make({.kind = kind, .children = {std::move(child)}, .type = std::move(type), .implicit = implicit});
}

// One is promoted to int, whatever its type.
bool may_be_bit_field(const Node& value) {
  if (value.is(Kind::kParen) || (value.is(Kind::kLoad) && value.implicit)) return may_be_bit_field(*value[0]);
  if (value.is(Kind::kBinary, ",")) return may_be_bit_field(*value[1]);
  if (value.is(Kind::kConditional)) return may_be_bit_field(*value[1]) || may_be_bit_field(*value[2]);
  return value.is(Kind::kMember) && !value.value;
}

}  // namespace

NodePtr make(Node node) {
  for (const NodePtr& child : node.children)
    if (!node.line.file) node.line = child->line;
  return std::make_shared<Node>(std::move(node));
}

NodePtr at(const Line& line, const NodePtr& node) {
  Node placed = *node;
  placed.line = line;
  return make(std::move(placed));
}

VariablePtr variable(std::string name, TypePtr type, std::string alignment) {
  return std::make_shared<Variable>(
      Variable{.name = std::move(name), .type = std::move(type), .alignment = std::move(alignment)});
}

NodePtr constant(std::int64_t value) { return constant(value, std::to_string(value), int_type()); }

NodePtr constant(std::int64_t value, std::string text, TypePtr type) {
  return make({.kind = Kind::kConstant, .text = std::move(text), .type = std::move(type), .value = value});
}

NodePtr builtin(Builtin which, int axis, const std::string& name) {
  constexpr std::array kNames{"threadIdx", "blockIdx", "blockDim", "gridDim"};
  const std::string object = name.empty() ? kNames.at(static_cast<std::size_t>(which)) : name;
  return make({.kind = Kind::kBuiltin,
               .text = object + "." + "xyz"[axis],
               .type = unsigned_type(),
               .builtin = which,
               .axis = axis});
}

NodePtr name(const VariablePtr& variable) {
  return make({.kind = Kind::kVariable, .text = variable->name, .type = variable->type, .variable = variable});
}

NodePtr load(NodePtr object) {
  TypePtr type = object->type;
  return wrap(Kind::kLoad, std::move(object), std::move(type), true);
}

NodePtr value_of(const VariablePtr& variable) { return load(name(variable)); }

NodePtr modify(NodePtr object) {
  TypePtr type = object->type;
  return wrap(Kind::kModify, std::move(object), std::move(type), true);
}

NodePtr address(const NodePtr& object) {
  const NodePtr& bare = without_parens(object);
  if (bare->is(Kind::kDereference) && bare->text != "&" && has_text((*bare)[0])) return (*bare)[0];
  return wrap(Kind::kAddress, object, pointer_to(object->type), false);
}

NodePtr decay(NodePtr array) {
  TypePtr type = pointer_to(array->type->element);
  return wrap(Kind::kAddress, std::move(array), std::move(type), true);
}

NodePtr dereference(NodePtr pointer) {
  TypePtr type = pointer->type->element;
  return wrap(Kind::kDereference, std::move(pointer), std::move(type), false);
}

NodePtr object_at(const NodePtr& pointer) {
  return pointer->is(Kind::kAddress) && !pointer->implicit ? pointer->target() : dereference(pointer);
}

NodePtr subscript(NodePtr array, NodePtr index) {
  TypePtr type = array->type->element;
  return make({.kind = Kind::kSubscript, .children = {std::move(array), std::move(index)}, .type = std::move(type)});
}

NodePtr binary(NodePtr left, std::string op, NodePtr right) {
  const bool is_test = op == "&&" || op == "||" || opposite_comparisons().contains(op);
  TypePtr type = is_test ? bool_type() : right->type->bytes > left->type->bytes ? right->type : left->type;
  return make({.kind = Kind::kBinary,
               .children = {std::move(left), std::move(right)},
               .text = std::move(op),
               .type = std::move(type)});
}

NodePtr conditional(NodePtr condition, NodePtr then, NodePtr otherwise) {
  TypePtr type = then->type;
  return make({.kind = Kind::kConditional,
               .children = {std::move(condition), std::move(then), std::move(otherwise)},
               .type = std::move(type)});
}

NodePtr assign(NodePtr object, std::string op, NodePtr value) {
  TypePtr type = object->type;
  return make({.kind = Kind::kAssign,
               .children = {std::move(object), std::move(value)},
               .text = std::move(op),
               .type = std::move(type)});
}

NodePtr increment(std::string op, NodePtr object) {
  TypePtr type = object->type;
  return make(
      {.kind = Kind::kIncrement, .children = {std::move(object)}, .text = std::move(op), .type = std::move(type)});
}

NodePtr cast(TypePtr type, NodePtr operand) {
  const std::string target = declare(*type);
  const bool reinterprets = type->is_pointer() && operand->type->is_pointer();
  const bool one_word = target.find_first_of(" *") == std::string::npos;
  std::string words = reinterprets ? "reinterpret_cast<" + target + ">"
                      : one_word   ? target
                                   : "static_cast<" + target + ">";
  return make(
      {.kind = Kind::kCast, .children = {std::move(operand)}, .text = std::move(words), .type = std::move(type)});
}

NodePtr call(std::string function, Nodes arguments, TypePtr type, unsigned traits) {
  return make({.kind = Kind::kCall,
               .children = std::move(arguments),
               .text = std::move(function),
               .type = std::move(type),
               .traits = traits});
}

std::shared_ptr<const Function> returning(std::string name, std::vector<VariablePtr> parameters, NodePtr value) {
  const NodePtr body = make({.kind = Kind::kReturn, .children = {std::move(value)}});
  return std::make_shared<Function>(Function{std::move(name), std::move(parameters), body});
}

NodePtr call_of(const std::shared_ptr<const Function>& function, Nodes arguments, TypePtr type) {
  return make({.kind = Kind::kCall,
               .children = std::move(arguments),
               .text = function->name,
               .type = std::move(type),
               .callee = function});
}

NodePtr parenthesized(const NodePtr& expression) { return wrap(Kind::kParen, expression, expression->type, false); }

NodePtr grouped(const NodePtr& expression) {
  return spelled(expression).is(Kind::kBinary) ? parenthesized(expression) : expression;
}

NodePtr empty_list() { return make({.kind = Kind::kList, .type = std::make_shared<Type>()}); }

NodePtr plus(NodePtr value, std::int64_t offset) {
  if (offset == 0) return value;
  return binary(std::move(value), offset > 0 ? "+" : "-", constant(offset > 0 ? offset : -offset));
}

NodePtr negation(const NodePtr& condition) {
  const NodePtr& test = without_parens(condition);
  if (can_take_apart(test)) {
    if (test->is(Kind::kUnary, "!")) return (*test)[0];
    if (test->is(Kind::kBinary, "||")) return binary(negation((*test)[0]), "&&", negation((*test)[1]));
    // Floats have no opposite comparisons: a NaN fails both.
    if (test->is(Kind::kBinary) && opposite_comparisons().contains(test->text) && (*test)[0]->type->is_integral())
      return binary((*test)[0], opposite_comparisons().at(test->text), (*test)[1]);
  }
  return make({.kind = Kind::kUnary, .children = {condition}, .text = "!", .type = bool_type()});
}

NodePtr conjunction(const Nodes& conditions) {
  refuse_many_checks(conditions.size());
  NodePtr result;
  for (const NodePtr& condition : conditions) result = result ? binary(result, "&&", condition) : condition;
  return result;
}

Nodes operands_of(const NodePtr& condition, const std::string& op) {
  const NodePtr& test = without_parens(condition);
  if (!test->is(Kind::kBinary, op) || !can_take_apart(test)) return {condition};
  Nodes operands = operands_of((*test)[0], op);
  std::ranges::copy(operands_of((*test)[1], op), std::back_inserter(operands));
  return operands;
}

NodePtr or_zero(Nodes conditions, const NodePtr& value) {
  const bool has_zero = value->is(Kind::kConditional) && !value->parsed && literal_value((*value)[2]) == 0;
  if (has_zero) std::ranges::copy(operands_of((*value)[0], "&&"), std::back_inserter(conditions));
  return conditional(conjunction(conditions), has_zero ? (*value)[1] : value, constant(0));
}

NodePtr converted(const NodePtr& value, const TypePtr& type) {
  const bool converts =
      (value->implicit && !value->is(Kind::kLoad)) || (type->is_integral() && may_be_bit_field(*value));
  return converts ? cast(assignable(type), value) : value;
}

NodePtr empty() { return make({}); }

NodePtr jump(Kind kind) { return make({.kind = kind}); }

NodePtr comment(const std::string& words) { return make({.kind = Kind::kComment, .text = "// " + words}); }

NodePtr statement(NodePtr expression) { return make({.kind = Kind::kExpression, .children = {std::move(expression)}}); }

NodePtr declaration(const VariablePtr& variable, NodePtr value) {
  const NodePtr declarator = make({.kind = Kind::kDeclarator,
                                   .children = {std::move(value)},
                                   .text = variable->name,
                                   .type = variable->type,
                                   .variable = variable});
  return make({.kind = Kind::kDeclaration, .children = {declarator}});
}

NodePtr shared_declaration(const VariablePtr& variable) {
  Nodes parts{empty()};
  for (const Type* type = variable->type.get(); type->is_array(); type = type->element.get())
    parts.push_back(constant(type->extent, type->extent_text, int_type()));
  const NodePtr plain = declaration(variable);
  return with_child(plain, 0, at(variable->line, with_children((*plain)[0], std::move(parts))));
}

NodePtr with_prelude(const NodePtr& block, Nodes statements) {
  if (!block->parsed) {
    statements.insert(statements.end(), block->children.begin(), block->children.end());
    return build::block(std::move(statements));
  }
  // A comment stays before the statement that it is about, and one that ends the brace's line stays there.
  const auto first = std::ranges::find_if(block->children, [](const NodePtr& each) {
    return !each->is(Kind::kComment) || (!each->postfix && (each->span || !each->parsed));
  });
  if (first == block->children.end()) return build::block(std::move(statements));
  statements.push_back(*first);
  return with_child(block, first - block->children.begin(), sequence(std::move(statements)));
}

NodePtr block(Nodes statements) {
  return make({.kind = Kind::kBlock, .children = sequence(std::move(statements))->children});
}

NodePtr sequence(Nodes statements) {
  Nodes flat;
  for (NodePtr& each : statements) {
    if (each->is(Kind::kSequence) && !each->parsed) {
      // A step may have put a sequence in the place of one of its statements.
      const NodePtr inner = sequence(each->children);
      flat.insert(flat.end(), inner->children.begin(), inner->children.end());
    } else if (!each->is(Kind::kEmpty)) {
      flat.push_back(std::move(each));
    }
  }
  return make({.kind = Kind::kSequence, .children = std::move(flat)});
}

Nodes flat_statements(const NodePtr& statement) { return sequence(statements_of(statement))->children; }

NodePtr body(Nodes statements) {
  Nodes flat = sequence(std::move(statements))->children;
  return flat.size() == 1 ? flat[0] : block(std::move(flat));
}

NodePtr if_else(NodePtr condition, NodePtr then, NodePtr otherwise) {
  return make({.kind = Kind::kIf, .children = {std::move(condition), std::move(then), std::move(otherwise)}});
}

NodePtr loop(NodePtr start, NodePtr condition, NodePtr step, NodePtr body) {
  return make(
      {.kind = Kind::kFor, .children = {std::move(start), std::move(condition), std::move(step), std::move(body)}});
}

NodePtr counting_loop(const VariablePtr& counter, NodePtr end, NodePtr body) {
  return loop(declaration(counter, constant(0)), binary(value_of(counter), "<", std::move(end)),
              increment("++", name(counter)), std::move(body));
}

NodePtr with_elements(const NodePtr& tree, const std::map<const Node*, NodePtr>& elements) {
  return transform(tree, [&](const Node& was, const NodePtr& now) {
    // The text of `__ldg(&x[i])` is around the object, and goes with it.
    if (was.is(Kind::kLoad) && elements.contains(was[0].get())) return load(elements.at(was[0].get()));
    return elements.contains(&was) ? elements.at(&was) : now;
  });
}

}  // namespace autotune::rewriter::build

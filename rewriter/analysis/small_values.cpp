#include "rewriter/analysis/small_values.h"

#include "rewriter/deadline.h"

namespace autotune::rewriter {
namespace {

bool is_wide(const Type& type) { return type.kind == Type::Kind::kInteger && type.bytes == 8 && !type.is_enum; }

}  // namespace

bool SmallValues::has(const NodePtr& expression) {
  return is_wide(*expression->type) && small_.contains(exact(expression));
}

// Right but for a multiple of 2^64.
Index SmallValues::exact(const NodePtr& expression) {
  Deadline::step();
  const Node& node = *without_parens(expression);
  if (!is_wide(*node.type)) return leaf(without_parens(expression));
  if (node.is(Kind::kCast) && node[0]->type->is_integral() && node[0]->type->bytes <= 8) return exact(node[0]);
  if (node.is(Kind::kBinary) && node.is_division()) return divided(node);
  if (node.is(Kind::kBinary, "+") || node.is(Kind::kBinary, "-") || node.is(Kind::kBinary, "*")) {
    // A difference of pointers is as wide.
    if (!node[0]->type->is_integral() || !node[1]->type->is_integral()) return atoms_.opaque({});
    const Index left = exact(node[0]);
    const Index right = exact(node[1]);
    return atoms_.bounded(node.text == "+" ? left + right : node.text == "-" ? left - right : left * right);
  }
  const Variable* variable = node.is(Kind::kLoad) ? loaded_variable(without_parens(expression)) : nullptr;
  const NodePtr definition = steady_.only_value(variable);
  if (!definition) return leaf(without_parens(expression));
  const bool is_new = variables_.try_emplace(variable, atoms_.opaque({})).second;
  if (is_new && definition->type->is_integral() && !definition->is(Kind::kList))
    variables_[variable] = exact(definition);
  return variables_.at(variable);
}

Index SmallValues::divided(const Node& division) {
  const Index dividend = exact(division[0]);
  const std::optional<LaunchRule::Product> product = as_product(kernel_, steady_, division[1]);
  if (!small_.contains(dividend) || (!product && constant_value(division[1]).value_or(0) <= 0))
    return atoms_.opaque({});
  if (product) divisors_.insert(*product);
  const Index divisor = exact(division[1]);
  const Index quotient = atoms_.make({.op = Op::kDivide, .operands = {dividend, divisor}});
  const Index rest = dividend - quotient * divisor;
  small_.insert({quotient, rest});
  return division.text == "/" ? quotient : rest;
}

Index SmallValues::leaf(const NodePtr& expression) {
  const Type& type = *expression->type;
  if (const std::optional<std::int64_t> number = constant_value(expression); number && *number >= 0) return *number;
  const bool is_steady = steady_.is_steady(expression);
  for (const auto& [known, atom] : leaves_)
    if (is_steady && same_expression(known, expression)) return atom;
  Index atom = atoms_.opaque({});
  if (is_steady) leaves_.emplace_back(expression, atom);
  if (type.kind == Type::Kind::kInteger && !type.is_signed && type.bytes <= 4) small_.insert(atom);
  return atom;
}

}  // namespace autotune::rewriter

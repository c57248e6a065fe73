#include "rewriter/emit/print/precedence.h"

#include <map>
#include <string>

namespace autotune::rewriter {
namespace {

constexpr int kComma = 1;
constexpr int kAssignment = 2;
constexpr int kUnary = 13;

int binary_precedence(const std::string& op) {
  static const std::map<std::string, int> kLevels{{",", kComma}, {"||", 3}, {"&&", 4},  {"|", 5},   {"^", 6},
                                                  {"&", 7},      {"==", 8}, {"!=", 8},  {"<", 9},   {"<=", 9},
                                                  {">", 9},      {">=", 9}, {"<=>", 9}, {"<<", 10}, {">>", 10},
                                                  {"+", 11},     {"-", 11}, {"*", 12},  {"/", 12},  {"%", 12}};
  return kLevels.at(op);
}

// The tree does not say how a user's operator is spelled, so it is taken to bind loosely and to need tight operands.
bool is_operator_call(const Node& node) { return node.is(Kind::kCall) && node.text.starts_with("operator"); }

}  // namespace

int precedence_of(const Node& expression) {
  if (expression.implicit) return precedence_of(*expression[0]);
  switch (expression.kind) {
    case Kind::kBinary: return binary_precedence(expression.text);
    case Kind::kAssign:
    case Kind::kConditional: return kAssignment;
    case Kind::kAddress:
    case Kind::kDereference:
    case Kind::kUnary:
    case Kind::kUnevaluated: return kUnary;
    case Kind::kIncrement: return expression.postfix ? kPostfixExpression : kUnary;
    case Kind::kCast: return expression.parsed ? kUnary : kPostfixExpression;
    default: return is_operator_call(expression) ? kAssignment : kPostfixExpression;
  }
}

int required_precedence(const Node& parent, std::size_t child) {
  switch (parent.kind) {
    // `a && (b && c)` is the same without its parentheses.
    case Kind::kBinary: return precedence_of(parent) + (child == 0 || parent.may_skip_operand() ? 0 : 1);
    case Kind::kAssign: return child == 0 ? kUnary : kAssignment;
    case Kind::kConditional: return kAssignment + 1;
    case Kind::kSubscript: return child == 0 ? kPostfixExpression : kAssignment;
    case Kind::kMember: return kPostfixExpression;
    case Kind::kAddress:
    case Kind::kDereference:
    case Kind::kUnary:
    case Kind::kUnevaluated:
    case Kind::kIncrement: return precedence_of(parent);
    case Kind::kCast: return parent.parsed ? kUnary : kAssignment;

    case Kind::kCall:
      // An argument of a statement expression stands among operators.
      if (parent.callee && parent.callee->is_statement_expression) return kPostfixExpression;
      return is_operator_call(parent) || (parent.postfix && child == 0) ? kPostfixExpression : kAssignment;
    case Kind::kDeclarator:
    case Kind::kList:
    case Kind::kLoad:
    case Kind::kOpaque: return kAssignment;
    default: return kAnyExpression;
  }
}

}  // namespace autotune::rewriter

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "rewriter/emit/print/comments.h"
#include "rewriter/emit/print/node_printer.h"
#include "rewriter/emit/print/precedence.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/implicit.h"
#include "rewriter/tree/refuse.h"

namespace autotune::rewriter {
namespace {

// Before the margin is added.
constexpr std::size_t kLongestLine = 100;

bool fits_on_a_line(const std::string& text) {
  return text.size() <= kLongestLine && text.find('\n') == std::string::npos;
}

// Whether the expression is in parentheses that can go: not those of a macro that would be folded back.
bool has_own_parentheses(const Node& expression) {
  if (!expression.is(Kind::kParen) || !has_text(expression[0])) return false;
  const Span& span = expression.span;
  const auto writes_them = [&](const Expansion::Macro& macro) { return macro.begin == span.begin; };
  return !span || !span.file->expansion || std::ranges::none_of(span.file->expansion->macros, writes_them);
}

// The loop's other copy has the comments.
std::string as_fallback(const Node& loop, const std::string& text) {
  const std::string bare = without_remarks(text);
  return bare != text && loop.start()->is(Kind::kEmpty) ? "// The iterations that are left.\n" + bare : bare;
}

}  // namespace

std::string NodePrinter::operand(const Node& parent, std::size_t index) const {
  return print(parent[index], required_precedence(parent, index));
}

std::string NodePrinter::operands(const Node& parent) const {
  if (parent.traits & kBarrier && parent.children.size() == 1) return condition(parent[0]);
  std::vector<std::string> texts;
  texts.reserve(parent.children.size());
  for (std::size_t index = parent.postfix; index < parent.children.size(); ++index) {
    const Node& written = spelled(parent[index]);
    texts.push_back(
        print(has_own_parentheses(written) ? written[0] : parent[index], required_precedence(parent, index)));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string NodePrinter::by_kind(const Node& node) const {
  switch (node.kind) {
    case Kind::kConstant:
    case Kind::kBuiltin: return node.text;
    case Kind::kVariable: {
      std::string text = node.text;
      for (const NodePtr& copy : node.children) text += "[" + print(copy) + "]";
      return text;
    }
    case Kind::kParen: return "(" + print(node[0]) + ")";
    case Kind::kAddress: return "&" + operand(node, 0);
    case Kind::kDereference: return "*" + operand(node, 0);
    case Kind::kSubscript: return fmt::format("{}[{}]", operand(node, 0), operand(node, 1));
    case Kind::kMember: return operand(node, 0) + "." + node.text;
    case Kind::kUnary:
    case Kind::kIncrement: return node.text + operand(node, 0);
    case Kind::kBinary:
    case Kind::kAssign:
      return fmt::format("{}{}{} {}", operand(node, 0), node.text == "," ? "" : " ", node.text, operand(node, 1));
    case Kind::kConditional: {
      const std::string choice = fmt::format("? {} : {}", operand(node, 1), operand(node, 2));
      // Something is assigned before it, on the same line.
      const bool is_short = operand(node, 0).size() + choice.size() <= kLongestLine * 3 / 4;
      return operand(node, 0) + (is_short ? " " : "\n" + style_.indent() + style_.indent()) + choice;
    }
    case Kind::kCast:
    case Kind::kCall:
      return fmt::format("{}{}({})", node.postfix ? operand(node, 0) + "." : "", node.text, operands(node));
    case Kind::kList: return fmt::format("{{{}}}", operands(node));
    case Kind::kAllCopies:
      return fmt::format("{}([&](int {}) {{ return {}; }})", node.text, node.variable->name, print(node[0]));
    default: return statement_by_kind(node);
  }
}

std::string NodePrinter::statement_by_kind(const Node& node) const {
  switch (node.kind) {
    case Kind::kBlock: return braced(node.children);
    case Kind::kSequence: return lines(node.children);
    case Kind::kDeclaration: return declaration(*node[0]);
    case Kind::kExpression: return print(node[0]) + ";";
    case Kind::kIf: return branch(node);
    case Kind::kFor: return node.role == Role::kFallback && !node.parsed ? as_fallback(node, loop(node)) : loop(node);
    case Kind::kPragma: return node.text + "\n" + print(node[0]);
    case Kind::kCopies:
      return "#pragma unroll\n" +
             headed(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", node.variable->name, node.text), node[0], true);
    case Kind::kLambda: return "[&] " + print(node[0]) + "();";
    case Kind::kReturn: return "return;";
    case Kind::kContinue: return "continue;";
    case Kind::kBreak: return "break;";
    case Kind::kText:
    case Kind::kComment: return node.text;
    default: throw std::logic_error("a rewrite made a kind of node that the printer does not know");
  }
}

std::string NodePrinter::lines(const Nodes& statements) const {
  std::string text;
  for (const NodePtr& statement : statements) {
    if (&statement != statements.data()) text += statement->is(Kind::kComment) && statement->postfix ? "  " : "\n";
    text += print(statement);
  }
  return text;
}

std::string NodePrinter::braced(const Nodes& statements) const {
  return with_margin("{\n" + lines(statements), style_.indent()) + "\n}";
}

std::string NodePrinter::headed(const std::string& head, const NodePtr& body, bool is_over_copies) const {
  const std::string text = print(body);
  if (body->is(Kind::kBlock) && text.starts_with('{')) return head + " " + text;
  const bool is_simple =
      body->is(Kind::kExpression) || body->is(Kind::kReturn) || body->is(Kind::kContinue) || body->is(Kind::kBreak);
  if (is_simple && fits_on_a_line(head + " " + text)) return head + " " + text;
  // No `else` can follow a loop over copies, since its pragma puts it in braces.
  const bool needs_no_braces =
      text.find('\n') == std::string::npos &&
      (is_simple || (is_over_copies && body->is(Kind::kIf) && body->else_side()->is(Kind::kEmpty)));
  if (needs_no_braces || (body->is(Kind::kCopies) && head.starts_with("for")))
    return head + with_margin("\n" + text, style_.indent());
  return head + " " + braced({body});
}

// A long conjunction gets one term a line.
std::string NodePrinter::condition(const NodePtr& expression) const {
  std::string text = print(expression);
  // What a vote asks only of active threads.
  if (!expression->parsed && expression->is(Kind::kBinary, "||") && !fits_on_a_line(text) &&
      (*expression)[1]->is(Kind::kParen))
    return with_margin(operand(*expression, 0) + " ||\n(", style_.indent() + style_.indent()) +
           condition((*(*expression)[1])[0]) + ")";
  if (expression->parsed || !expression->is(Kind::kBinary, "&&") || fits_on_a_line(text)) return text;
  Nodes terms;
  NodePtr rest = expression;
  for (; !rest->parsed && rest->is(Kind::kBinary, "&&"); rest = (*rest)[0]) terms.insert(terms.begin(), (*rest)[1]);
  std::string broken = print(rest, required_precedence(*expression, 0));
  for (const NodePtr& term : terms) broken += " &&\n" + print(term, required_precedence(*expression, 1));
  return with_margin(broken, style_.indent() + style_.indent());
}

std::string NodePrinter::branch(const Node& node) const {
  const std::string head = fmt::format("if {}({})", node.text, condition(node.condition()));
  if (node.else_side()->is(Kind::kEmpty)) return headed(head, node.then_side());
  const auto in_braces = [](const NodePtr& side) { return side->is(Kind::kBlock) ? side : build::block({side}); };
  const std::string otherwise =
      node.else_side()->is(Kind::kIf) ? "else " + print(node.else_side()) : headed("else", in_braces(node.else_side()));
  return headed(head, in_braces(node.then_side())) + " " + otherwise;
}

std::string NodePrinter::loop(const Node& node) const {
  const auto has = [&](std::size_t part) { return !node[part]->is(Kind::kEmpty); };
  if (!has(0) && has(1) && !has(2)) return headed(fmt::format("while ({})", condition(node.condition())), node.body());
  return headed(fmt::format("for ({} {}; {})", has(0) ? print(node.start()) : ";", condition(node.condition()),
                            print(node.step())),
                node.body());
}

std::string NodePrinter::declaration(const Node& declarator) const {
  const std::string& alignment = declarator.variable->alignment;
  const TypePtr& type = declarator.type;
  const Type* core = type.get();
  while (core->is_array() || core->is_pointer()) core = core->element.get();
  if (core->name.empty())
    refuse(declarator.line, fmt::format("the type of '{}' has no name", declarator.variable->name));
  if (declarator.variable->storage == Storage::kShared) {
    std::string name = declarator.text;
    for (std::size_t index = 1; index < declarator.children.size(); ++index)
      name += "[" + print(declarator[index]) + "]";
    return fmt::format("__shared__ {}{};", alignment.empty() ? "" : "__align__(" + alignment + ") ",
                       declare(declarator.children.size() > 1 ? innermost(*type) : *type, name));
  }
  const std::string head = (alignment.empty() ? "" : "alignas(" + alignment + ") ") + declare(*type, declarator.text);
  const NodePtr& value = declarator.initial_value();
  if (value->is(Kind::kEmpty)) return head + ";";
  const bool is_conjunction = !value->parsed && value->is(Kind::kBinary, "&&");
  const std::string text = is_conjunction ? condition(value) : operand(declarator, 0);
  const bool is_long = is_conjunction && !fits_on_a_line(text);
  return fmt::format("{} ={}{};", head, is_long ? "\n" + style_.indent() + style_.indent() : " ", text);
}

}  // namespace autotune::rewriter

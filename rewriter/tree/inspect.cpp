#include "rewriter/tree/inspect.h"

#include <fmt/format.h>

#include <array>
#include <set>
#include <string_view>

namespace autotune::rewriter {
namespace {

// A letter for each child: `e` is an expression and `s` a statement, `E` and `S` the same or kEmpty, and `d` a
// declarator. The letter before a `*` may come any number of times.
struct Shape {
  std::string_view name;
  std::string_view children;
};

// In the order of Kind.
constexpr auto kShapes = std::to_array<Shape>(
    {{"constant", ""},    {"variable", "e*"},   {"builtin", ""},     {"load", "e"},          {"modify", "e"},
     {"address", "e"},    {"dereference", "e"}, {"subscript", "ee"}, {"member", "e"},        {"unary", "e"},
     {"binary", "ee"},    {"assign", "ee"},     {"increment", "e"},  {"conditional", "eee"}, {"cast", "e"},
     {"paren", "e"},      {"call", "e*"},       {"list", "e*"},      {"unevaluated", "e"},   {"opaque", "e*"},
     {"all-copies", "e"}, {"block", "S*"},      {"sequence", "S*"},  {"declaration", "dd*"}, {"declarator", "Ee*"},
     {"expression", "e"}, {"if", "eSS"},        {"for", "SEES"},     {"do", "Se"},           {"switch", "eS"},
     {"case", "S"},       {"pragma", "s"},      {"copies", "S"},     {"lambda", "s"},        {"return", "e*"},
     {"break", ""},       {"continue", ""},     {"comment", ""},     {"text", ""},           {"empty", ""}});
static_assert(kShapes.size() == static_cast<std::size_t>(Kind::kEmpty) + 1);

const Shape& shape_of(const Node& node) { return kShapes.at(static_cast<std::size_t>(node.kind)); }

bool fits(char letter, const Node& child) {
  if (child.is(Kind::kEmpty)) return letter == 'E' || letter == 'S';
  if (child.is(Kind::kDeclarator)) return letter == 'd';
  return child.is_statement() ? letter == 's' || letter == 'S' : letter == 'e' || letter == 'E';
}

bool has_its_shape(const Node& node) {
  std::string_view letters = shape_of(node).children;
  for (const NodePtr& child : node.children) {
    if (letters.empty() || !child || !fits(letters[0], *child)) return false;
    if (letters.substr(1) != "*") letters.remove_prefix(1);
  }
  return letters.empty() || letters.substr(1) == "*";
}

void add_lines(const Node& node, int depth, int line, std::string& text) {
  text += fmt::format("{:{}}{}", "", 2 * depth, shape_of(node).name);
  if (!node.text.empty()) text += " " + node.text.substr(0, node.text.find('\n'));
  if (node.type) text += " : " + declare(*node.type);
  constexpr std::array kRoles{"", " (guard)", " (fallback)", " (by leader)", " (meeting)"};
  text += kRoles.at(static_cast<std::size_t>(node.role));
  if (node.implicit) text += " (implicit)";
  if (node.line.number != 0 && node.line.number != line) text += fmt::format(", line {}", line = node.line.number);
  text += '\n';
  for (const NodePtr& child : node.children) add_lines(*child, depth + 1, line, text);
}

class Verifier {
 public:
  void check_function(const Function& function, const NodePtr& body) {
    if (!checked_.insert(&function).second) return;
    Scope scope;
    for (const VariablePtr& parameter : function.parameters) scope.insert(parameter->name);
    check(*body, scope);
  }

  std::string defect;

 private:
  // By name, as a compiler sees it.
  using Scope = std::set<std::string>;

  void report(const Node& node, std::string_view problem) {
    if (defect.empty())
      defect = fmt::format("line {}: the {} '{}' {}", node.line.number, shape_of(node).name, node.text, problem);
  }

  void check(const Node& node, Scope& scope) {
    if (!has_its_shape(node)) return report(node, "has the wrong children");
    if (!node.type && (!node.is_statement() || node.is(Kind::kDeclarator))) return report(node, "has no type");
    const bool declares = node.is(Kind::kDeclarator) || node.is(Kind::kCopies) || node.is(Kind::kAllCopies);
    if (!node.variable && (declares || node.is(Kind::kVariable))) return report(node, "has no variable");
    // The tree does not show what declares a variable that has escaped into unmodelled code.
    if (node.is(Kind::kVariable) && node.variable->storage == Storage::kPrivate && !node.variable->escaped &&
        !scope.contains(node.variable->name))
      report(node, "is not declared there");
    if (node.callee) check_function(*node.callee, node.callee->body);

    const bool has_own_scope = node.is(Kind::kBlock) || node.is(Kind::kIf) || node.is_loop() ||
                               node.is(Kind::kCopies) || node.is(Kind::kAllCopies);
    Scope own = has_own_scope ? scope : Scope();
    Scope& inside = has_own_scope ? own : scope;
    if (declares) inside.insert(node.variable->name);
    for (const NodePtr& child : node.children) check(*child, inside);
  }

  std::set<const Function*> checked_;
};

}  // namespace

std::string dump(const NodePtr& tree) {
  std::string text;
  add_lines(*tree, 0, 0, text);
  return text;
}

std::string find_defect(const Function& function, const NodePtr& body) {
  Verifier verifier;
  verifier.check_function(function, body);
  return verifier.defect;
}

}  // namespace autotune::rewriter

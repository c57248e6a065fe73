#include "rewriter/emit/print/plain_names.h"

#include <algorithm>
#include <span>

#include "rewriter/analysis/names.h"
#include "rewriter/emit/print/statement_list.h"
#include "rewriter/tree/build.h"
#include "rewriter/tree/new_names.h"

namespace autotune::rewriter {
namespace {

std::string declared_name(const Node& declarator) { return declarator.text.substr(0, declarator.text.find('[')); }

bool is_added(const Node& declarator) {
  const Variable& variable = *declarator.variable;
  return !declarator.parsed && variable.storage == Storage::kPrivate && !variable.escaped && !variable.hidden_use &&
         !variable.is_named_in_type && !variable.line.file;
}

// Whether the node itself has the word, as opposed to its children.
bool says(const Node& node, const std::string& word) {
  if (node.is(Kind::kComment) && node.parsed) return false;
  const bool counts_copies = node.is(Kind::kCopies) || node.is(Kind::kAllCopies);
  return has_word(node.text, word) || (counts_copies && node.variable->name == word) ||
         (node.is(Kind::kDeclarator) && has_word(declare(*node.type), word));
}

bool is_plain_mention(const Node& node, const std::string& name) {
  return !node.parsed && (node.is(Kind::kVariable) || node.is(Kind::kDeclarator)) && declared_name(node) == name;
}

// The text of a statement that has the variable may still have the user's counter, where a step has replaced it.
bool can_rename(const NodePtr& statement, const std::string& name, const std::string& wish) {
  const auto is_obstacle = [&](const Node& node) {
    return says(node, wish) || (says(node, name) && !is_plain_mention(node, name));
  };
  return !find_node(statement, is_obstacle) && !names_declared(statement).contains(wish) &&
         (find_node(statement, [&](const Node& node) { return is_plain_mention(node, name); }) ||
          !names_used(statement).contains(wish));
}

NodePtr renamed(const NodePtr& statement, const std::string& name, const std::string& wish) {
  return transform(statement, [&](const Node& was, const NodePtr& now) {
    if (!is_plain_mention(was, name)) return now;
    Node copy = *now;
    copy.text.replace(0, name.size(), wish);
    return build::make(std::move(copy));
  });
}

class Renamer {
 public:
  Renamer(const Variant& variant, const NodePtr& body) : kernel_(*variant.kernel) {
    visit(body, [&](const NodePtr& node) {
      if (node->is(Kind::kDeclarator) && is_added(*node) && !kernel_.names_in_kernel.contains(node->variable->name))
        added_.insert(node->variable->name);
    });
  }

  bool has_work() const { return !added_.empty(); }

  // `visible` is what the scopes around it have declared.
  NodePtr tidied(NodePtr node, Names visible) const {
    if (node->is(Kind::kBlock)) {
      Nodes statements = listed_statements(node);
      for (std::size_t index = 0; index < statements.size(); ++index) {
        declare(statements[index], std::span(statements).subspan(index), visible);
        statements[index] = tidied(statements[index], visible);
      }
      return with_listed_statements(node, statements);
    }
    if (node->is(Kind::kFor)) declare(node->start(), std::span(&node, 1), visible);
    if (node->is(Kind::kCopies)) visible.insert(node->variable->name);
    Nodes parts = node->children;
    for (NodePtr& part : parts)
      if (part->is_statement() && !node->is(Kind::kDeclaration)) part = tidied(part, visible);
    return with_children(node, parts);
  }

 private:
  // `scope` has the statement, and all that can see what it declares.
  void declare(const NodePtr& statement, std::span<NodePtr> scope, Names& visible) const {
    if (statement->is(Kind::kBlock) || statement->is(Kind::kIf) || statement->is_loop() ||
        statement->is(Kind::kPragma) || statement->is(Kind::kCopies))
      return;
    visible.merge(names_declared(statement));
    if (!statement->is(Kind::kDeclaration) || statement->parsed) return;
    const VariablePtr variable = (*statement)[0]->variable;
    const std::string& name = variable->name;
    if (!added_.contains(name) || !is_plain_mention(*(*statement)[0], name)) return;
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (const std::string& wish : {variable->plain_name, added_.contains(stem) ? stem : ""}) {
      const auto allows_it = [&](const NodePtr& each) { return can_rename(each, name, wish); };
      if (wish.empty() || visible.contains(wish) || !std::ranges::all_of(scope, allows_it)) continue;
      for (NodePtr& each : scope) each = renamed(each, name, wish);
      visible.insert(wish);
      return;
    }
  }

  const ParsedKernel& kernel_;
  Names added_;
};

}  // namespace

NodePtr with_plain_names(const Variant& variant, const NodePtr& body) {
  const Renamer renamer(variant, body);
  Names visible;
  for (const VariablePtr& parameter : variant.kernel->function->parameters) visible.insert(parameter->name);
  return renamer.has_work() ? renamer.tidied(body, visible) : body;
}

}  // namespace autotune::rewriter

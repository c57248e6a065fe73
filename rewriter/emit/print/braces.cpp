#include "rewriter/emit/print/braces.h"

#include <algorithm>
#include <span>

#include "rewriter/analysis/names.h"
#include "rewriter/emit/print/statement_list.h"
#include "rewriter/frontend/code_text.h"
#include "rewriter/tree/build.h"

namespace autotune::rewriter {
namespace {

using Statements = std::span<const NodePtr>;

// False if a name is there already, or the statements also declare what the tree has no name for, such as a type, or
// something in a macro.
bool add_declared(Statements statements, Names& names) {
  return std::ranges::all_of(statements, [&](const NodePtr& statement) {
    if (statement->is(Kind::kSequence)) return !statement->parsed && add_declared(statement->children, names);
    if (!statement->is(Kind::kDeclaration)) return !statement->is(Kind::kText);
    return std::ranges::all_of(statement->children, [&](const NodePtr& declarator) {
      return names.insert(declarator->text.substr(0, declarator->text.find('['))).second;
    });
  });
}

// Whether its variables cost nothing if they live longer: they have no destructor, and take no room on the stack.
bool may_outlive_block(const NodePtr& statement) {
  if (!statement->is(Kind::kDeclaration)) return true;
  return statement->text.empty() && std::ranges::all_of(statement->children, [](const NodePtr& declarator) {
           const Variable& variable = *declarator->variable;
           const bool is_number = variable.type->is_arithmetic() || variable.type->is_pointer();
           return variable.storage == Storage::kShared || (is_number && !variable.escaped && !variable.is_reference);
         });
}

// Whether a parsed block's statements are all of its code, and can be printed one by one without unfolding a macro.
bool has_only_statements(const NodePtr& block) {
  const Node& written = block->original ? *block->original : *block;
  if (!written.span || !can_take_apart(block)) return false;
  std::string rest;
  std::size_t done = written.span.begin;
  for (const NodePtr& statement : written.children) {
    if (!statement->span) continue;
    if (!written.span.contains(statement->span) || statement->span.begin < done) return false;
    rest.append(Span{written.span.file, done, statement->span.begin}.text()) += '\n';
    done = statement->span.end;
  }
  rest += Span{written.span.file, done, written.span.end}.text();
  const auto is_cut = [&](const Expansion::Macro& macro) {
    const Span place{written.span.file, macro.begin, macro.end};
    return macro.begin < written.span.end && written.span.begin < macro.end &&
           std::ranges::none_of(written.children, [&](const NodePtr& each) { return each->span.contains(place); });
  };
  const std::shared_ptr<const Expansion>& expansion = written.span.file->expansion;
  return CodeText(rest).size() == 2 && (!expansion || std::ranges::none_of(expansion->macros, is_cut));
}

// It may be a goto, a label or a declaration.
bool is_unknown(const Node& node) { return node.is(Kind::kOpaque) && (node.traits & kUnknown); }

class Opener {
 public:
  Opener(const Function& kernel, const NodePtr& body)
      : sees_all_(kernel.hidden.empty() && !find_node(body, is_unknown)) {}

  // `taken` is what the node may not declare again: the parameters, or a loop's counter.
  NodePtr tidied(const NodePtr& node, const Names& taken) const {
    Names inside;
    if (node->is(Kind::kFor)) add_declared(Statements(&node->start(), 1), inside);
    if (node->is(Kind::kCopies)) inside.insert(node->variable->name);
    Nodes parts;
    for (const NodePtr& part : node->children) parts.push_back(part->is_statement() ? tidied(part, inside) : part);
    NodePtr result = with_children(node, parts);
    if (!node->is(Kind::kBlock)) return result;

    Nodes statements = listed_statements(result);
    for (std::size_t index = statements.size(); index-- > 0;) {
      if (statements[index]->is(Kind::kBlock) && can_open(*node, statements, index, taken))
        statements[index] = build::sequence(statements[index]->children);
    }
    return with_listed_statements(result, statements);
  }

 private:
  bool can_open(const Node& parent, const Nodes& statements, std::size_t index, Names taken) const {
    const NodePtr& block = statements[index];
    const NodePtr later =
        build::sequence({statements.begin() + static_cast<std::ptrdiff_t>(index) + 1, statements.end()});
    const bool ends_new_block = !parent.parsed && without_comments(later->children).empty();
    if (block->parsed && !(ends_new_block && has_only_statements(block))) return false;
    const Nodes inside = listed_statements(block);
    Names own;
    if (!add_declared(inside, own)) return false;
    if (own.empty()) return ends_new_block || !find_node(block, is_unknown);
    if (!add_declared(Statements(statements).first(index), taken) || share_a_name(own, taken)) return false;
    if (ends_new_block) return true;

    // No jump may pass a declaration.
    const auto is_label = [](const NodePtr& statement) { return statement->is(Kind::kCase); };
    if (!sees_all_ || std::ranges::any_of(statements, is_label)) return false;
    if (without_comments(later->children).empty()) return true;
    const auto is_unseen = [](const Node& node) { return node.is(Kind::kText) && !node.span; };
    return std::ranges::all_of(inside, may_outlive_block) && !find_node(later, is_unseen) &&
           !share_a_name(own, names_used(later)) && !share_a_name(own, names_declared(later));
  }

  bool sees_all_;  // no directive hides a name from the tree, and no goto a jump
};

}  // namespace

NodePtr without_idle_braces(const Variant& variant, const NodePtr& body) {
  Names parameters;
  for (const VariablePtr& parameter : variant.kernel->function->parameters) parameters.insert(parameter->name);
  return Opener(*variant.kernel->function, body).tidied(body, parameters);
}

}  // namespace autotune::rewriter

#include "rewriter/analysis/names.h"

#include <algorithm>

#include "rewriter/frontend/tokens.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

void add_words(std::string_view text, Names& names) {
  std::string_view previous;
  for (const TextToken& token : tokens_in(text)) {
    if (token.kind == TextToken::Kind::kWord && previous != "." && previous != "->") names.emplace(token.text);
    previous = token.text;
  }
}

Names names_used(const NodePtr& tree) {
  Names names;
  Span read;
  visit(tree, [&](const NodePtr& node) {
    if (node->is(Kind::kVariable) || node->is(Kind::kCall) || node->is(Kind::kConstant)) add_words(node->text, names);
    if (node->span && !node->is_statement() && !read.contains(node->span)) add_words((read = node->span).text(), names);
    if (node->is(Kind::kDeclarator)) add_words(declare(*node->type), names);
  });
  return names;
}

Names names_declared(const NodePtr& tree) {
  Names names;
  visit(tree, [&](const NodePtr& node) {
    if (node->is(Kind::kDeclarator)) names.insert(node->variable->name);
    const bool may_name_more = node->is(Kind::kText) || (node->is(Kind::kDeclaration) && !node->text.empty());
    if (may_name_more && node->span && !node->span.text().starts_with("static_assert"))
      add_words(node->span.text(), names);
  });
  return names;
}

bool share_a_name(const Names& one, const Names& other) {
  return std::ranges::any_of(one, [&](const std::string& name) { return other.contains(name); });
}

Names outer_names(const Function& function) {
  Names declared;
  for (const VariablePtr& parameter : function.parameters) declared.insert(parameter->name);
  const Variables own = effects_of(function.body).declares;
  Names names;
  visit(function.body, [&](const NodePtr& node) {
    if (node->is(Kind::kDeclarator)) declared.insert(node->variable->name);
    const bool is_outer = node->is(Kind::kVariable)
                              ? node->variable->storage != Storage::kPrivate && !own.contains(node->variable.get())
                              : (node->is(Kind::kConstant) || node->is(Kind::kCall)) && !declared.contains(node->text);
    if (is_outer) add_words(node->text, names);
  });
  return names;
}

}  // namespace autotune::rewriter

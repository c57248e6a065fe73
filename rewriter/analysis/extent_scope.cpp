#include "rewriter/analysis/extent_scope.h"

#include <algorithm>

#include "rewriter/analysis/names.h"

namespace autotune::rewriter {
namespace {

// Types and enumerators are in the tree only as text, so each word may be a new name, apart from what an alias stands
// for. A declaration that a macro writes may have any.
bool may_declare_in_text(const Node& node, const Names& names) {
  static const Names kKeywords{"enum", "struct", "class", "union", "typedef", "using", "namespace"};
  const bool is_text = node.is(Kind::kText) ? node.text != ";" : node.is(Kind::kDeclaration) && !node.text.empty();
  if (!is_text) return false;
  if (node.parsed && !node.span) return true;
  const std::string_view text = node.parsed ? node.span.text() : node.text;
  if (text.starts_with("static_assert")) return false;
  Names all;
  add_words(text, all);
  if (node.parsed && !share_a_name(all, kKeywords)) return true;
  const bool is_alias = !node.parsed || text.starts_with("using");
  Names words;
  add_words(is_alias ? text.substr(0, text.find('=')) : text, words);
  return share_a_name(words, names);
}

}  // namespace

bool is_extent_hidden(const NodePtr& body, const Variable& array, const NodePtr& extent) {
  if (literal_value(extent)) return false;
  const Names names = names_used(extent);
  bool is_later = false;
  const auto hides = [&](const Node& local) {
    is_later |= local.variable.get() == &array;
    if (!is_later) return false;
    if (!local.is(Kind::kDeclarator)) return may_declare_in_text(local, names);
    return names.contains(local.variable->name) && !mention_of(extent, *local.variable);
  };
  return find_node(body, hides) != nullptr;
}

bool is_extent_redefined(const Function& function, const Variable& array, const NodePtr& extent, const Line& use) {
  if (literal_value(extent)) return false;
  return std::ranges::any_of(function.hidden, [&](const Function::Hidden& directive) {
    if (directive.line.number < array.line.number || directive.line.number > use.number) return false;
    // A macro that is undefined may be used through another.
    return directive.keyword == "undef" ||
           (directive.keyword == "define" && names_used(extent).contains(directive.macro));
  });
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/extent.h"

#include <algorithm>
#include <regex>

#include "rewriter/rewrites/written_names.h"

namespace autotune::rewriter {
namespace {

// Types and enumerators are in the tree only as text, so each word may be a new name, apart from what an alias stands
// for. A declaration that a macro writes may have any.
bool may_declare_in_text(const Node& node, const Names& names) {
  static const std::regex kKeyword(R"((enum|struct|class|union|typedef|using|namespace)\b)");
  const bool is_text = node.is(Kind::kText) ? node.text != ";" : node.is(Kind::kDeclaration) && !node.text.empty();
  if (!is_text) return false;
  if (node.parsed && !node.span) return true;
  const std::string_view text = node.parsed ? node.span.text() : node.text;
  if (text.starts_with("static_assert")) return false;
  if (node.parsed && !std::regex_search(text.begin(), text.end(), kKeyword)) return true;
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
  static const std::regex kDefinition(R"(define\s+(\w+))");
  if (literal_value(extent)) return false;
  return std::ranges::any_of(function.hidden, [&](const Function::Hidden& directive) {
    if (!directive.span || directive.line.number < array.line.number || directive.line.number > use.number)
      return false;
    // A macro that is undefined may be used through another.
    if (directive.span.text() != "define") return directive.span.text() == "undef";
    const std::string_view rest = std::string_view(directive.span.file->text).substr(directive.span.begin);
    std::cmatch parts;
    return !std::regex_search(rest.begin(), rest.end(), parts, kDefinition, std::regex_constants::match_continuous) ||
           names_used(extent).contains(parts[1]);
  });
}

}  // namespace autotune::rewriter

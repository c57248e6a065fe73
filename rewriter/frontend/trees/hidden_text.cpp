#include "rewriter/frontend/trees/hidden_text.h"

#include <algorithm>
#include <set>

namespace autotune::rewriter {
namespace {

// Leaves out members and qualified names, which cannot be local variables.
std::vector<Span> plain_names(const std::vector<Unit::Token>& tokens) {
  std::vector<Span> names;
  clang::tok::TokenKind previous = clang::tok::unknown;
  for (const Unit::Token& token : tokens) {
    const bool is_qualified =
        previous == clang::tok::period || previous == clang::tok::arrow || previous == clang::tok::coloncolon;
    if (token.kind == clang::tok::raw_identifier && !is_qualified) names.push_back(token.span);
    previous = token.kind;
  }
  return names;
}

std::vector<Span> names_in_macro(const Directive& definition) {
  const MacroText macro(definition);
  const std::vector<std::string_view> free = macro.names();
  std::vector<Span> names = plain_names(macro.body);
  std::erase_if(names, [&](const Span& name) { return std::ranges::count(free, name.text()) == 0; });
  return names;
}

}  // namespace

FunctionText read_function_text(const Unit& unit, const Conditionals& conditionals, const FunctionBody& source,
                                clang::SourceRange body) {
  FunctionText text;
  const Span span = source.expansion_span(body);
  if (!span) return text;
  for (const Directive& directive : read_directives(unit, span))
    if (directive.keyword != "pragma")
      text.hidden.push_back({directive.keyword_span, source.line(directive.line), std::string(directive.keyword),
                             std::string(directive.first_word())});

  const clang::FileID file = unit.sources().getFileID(unit.sources().getExpansionLoc(body.getBegin()));
  for (const Span& use : plain_names(unit.tokens(span))) {
    const clang::SourceLocation location = unit.sources().getComposedLoc(file, source.written_offset(use));
    if (conditionals.is_skipped(location)) continue;
    std::set<std::string_view> expanded;
    for (std::vector<Span> pending{use}; !pending.empty();) {
      const Span name = pending.back();
      pending.pop_back();
      text.names.emplace(name.text(), name);
      if (!expanded.insert(name.text()).second) continue;
      if (const Conditionals::Placed* definition = conditionals.definition_at(name.text(), location))
        std::ranges::copy(names_in_macro(definition->directive), std::back_inserter(pending));
    }
  }
  return text;
}

}  // namespace autotune::rewriter

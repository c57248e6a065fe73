#include "rewriter/frontend/sites/redeclarations.h"

#include <algorithm>

#include "rewriter/frontend/declarations/definition.h"
#include "rewriter/frontend/parse/scan.h"

namespace autotune::rewriter {
namespace {

namespace tok = clang::tok;

// On one line, and split at every comma. Nothing if there is a directive among them.
std::optional<std::vector<std::string>> parameters_in(const Unit& unit, const Span& list) {
  std::vector<std::string> parameters(1);
  std::size_t copied = list.begin;
  for (const Unit::Token& token : unit.tokens(list)) {
    if (token.kind == tok::hash && token.starts_line) return std::nullopt;
    if (token.span.text() == "__grid_constant__" || token.span.text() == "__restrict__") continue;
    if (token.kind == tok::comma) {
      parameters.emplace_back();
    } else {
      if (token.span.begin > copied && !parameters.back().empty()) parameters.back() += ' ';
      parameters.back() += token.span.text();
    }
    copied = token.span.end;
  }
  if (parameters.size() == 1 && (parameters[0].empty() || parameters[0] == "void")) parameters.clear();
  return parameters;
}

bool is_in_c_block(const clang::FunctionDecl& function) {
  for (const clang::DeclContext* scope = function.getLexicalDeclContext(); scope; scope = scope->getLexicalParent()) {
    const auto* linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(scope);
    if (linkage && linkage->hasBraces()) return linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C;
  }
  return false;
}

std::optional<Redeclaration> read_declaration(const Unit& unit, const clang::FunctionDecl& function) {
  const clang::FunctionTemplateDecl* pattern = function.getDescribedFunctionTemplate();
  const clang::FunctionTypeLoc type = function.getFunctionTypeLoc();
  if (!type || function.getLocation().isMacroID() || type.getLParenLoc().isMacroID() || function.getQualifier() ||
      function.getLexicalDeclContext()->isRecord() || (function.isLocalExternDecl() && function.isExternC()))
    return std::nullopt;
  const Span whole = unit.expansion_span(full_range(function));
  const Span parentheses = unit.span(type.getParensRange());
  if (!whole || !parentheses || unit.token_after(whole).kind != tok::semi) return std::nullopt;
  const auto parameters = parameters_in(unit, {parentheses.file, parentheses.begin + 1, parentheses.end - 1});
  const Span header = pattern ? unit.span(pattern->getTemplateParameters()->getSourceRange()) : Span{};
  if (!parameters || (pattern && !header)) return std::nullopt;

  Redeclaration result{.end = unit.token_after(whole).span.finish(), .start = whole.start(), .parameters = *parameters};
  if (pattern) result.head = header.text();
  if (function.isExternC() && !is_in_c_block(function)) result.head = "extern \"C\"";
  return result;
}

}  // namespace

std::optional<std::vector<Redeclaration>> declarations_before(const Unit& unit, const clang::FunctionDecl& written,
                                                              clang::SourceLocation location) {
  std::vector<Redeclaration> all;
  for (const clang::FunctionDecl* each : written.redecls()) {
    if (each->doesThisDeclarationHaveABody() ||
        !unit.sources().isBeforeInTranslationUnit(each->getLocation(), location))
      continue;
    const std::optional<Redeclaration> declaration = read_declaration(unit, *each);
    if (!declaration) return std::nullopt;
    all.push_back(*declaration);
  }
  return all;
}

std::optional<Redeclaration> instantiation_at(const Unit& unit, const Span& name) {
  const std::vector<Unit::Token> tokens = unit.tokens({name.file, 0, name.file->text.size()});
  const auto at = static_cast<std::size_t>(std::ranges::find(tokens, name, &Unit::Token::span) - tokens.begin());
  const std::size_t opening = tokens[at + 1].kind == tok::less ? closing_of(tokens, at + 1) + 1 : at + 1;
  const std::size_t closing = closing_of(tokens, opening);
  if (closing == tokens.size()) return std::nullopt;
  const auto parameters = parameters_in(unit, {name.file, tokens[opening].span.end, tokens[closing].span.begin});
  if (!parameters || tokens[at - 1].kind == tok::hashhash) return std::nullopt;

  std::size_t qualified = at;
  while (qualified > 2 && tokens[qualified - 1].kind == tok::coloncolon) {
    --qualified;
    const bool has_scope = tokens[qualified - 1].kind == tok::raw_identifier &&
                           tokens[qualified - 1].span.end == tokens[qualified].span.begin;
    if (has_scope) --qualified;
  }
  std::size_t first = qualified;
  while (tokens[first].span.text() != "template") --first;
  std::size_t line = first;
  while (line > 0 && !tokens[line].starts_line) --line;

  Redeclaration result{.end = tokens[closing].span.finish(),
                       .start = tokens[first].span.start(),
                       .head = "template",
                       .qualifier = std::string(Span{name.file, tokens[qualified].span.begin, name.begin}.text()),
                       .arguments = std::string(Span{name.file, name.end, tokens[opening - 1].span.end}.text()),
                       .parameters = *parameters,
                       .is_in_macro = tokens[line].kind == tok::hash};
  if (result.is_in_macro) return result;
  if (closing + 1 == tokens.size() || tokens[closing + 1].kind != tok::semi) return std::nullopt;
  result.end = tokens[closing + 1].span.finish();
  return result;
}

}  // namespace autotune::rewriter

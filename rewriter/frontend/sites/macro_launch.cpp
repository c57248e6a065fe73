#include "rewriter/frontend/sites/macro_launch.h"

#include <algorithm>

#include "rewriter/installed_package.h"

namespace autotune::rewriter {
namespace {

namespace tok = clang::tok;

// The #define that the use has in every build, or null.
const Conditionals::Placed* sure_definition(const Unit& unit, const Conditionals& conditionals, std::string_view macro,
                                            clang::SourceLocation use) {
  const Conditionals::Placed* definition = conditionals.definition_at(macro, use);
  if (!definition || !conditionals.is_compiled_with(definition->location, use) ||
      !conditionals.files_brought_by(use).contains(definition->directive.line.file))
    return nullptr;
  const auto is_between = [&](const Conditionals::Placed* each) {
    return is_before(unit, definition->location, each->location) && is_before(unit, each->location, use);
  };
  const auto may_change_it = [&](const Conditionals::Placed& each) {
    return each.directive.keyword == "include" && !each.is_compiled() && is_between(&each) &&
           may_include_users_file(unit, each.directive.words);
  };
  return std::ranges::any_of(conditionals.changes_of(macro), is_between) ||
                 std::ranges::any_of(conditionals.others(), may_change_it)
             ? nullptr
             : definition;
}

// The argument of the use that holds the word. None if there is a directive among them.
Span argument_around(const std::vector<Unit::Token>& use, const Span& word) {
  Span argument;
  int depth = 0;
  if (std::ranges::count(use, tok::hash, &Unit::Token::kind) > 0) return {};
  for (auto token = use.begin() + 2; token != use.end(); ++token) {
    if (depth == 0 && (token->kind == tok::comma || token->kind == tok::r_paren)) {
      if (argument && argument.contains(word)) return argument;
      argument = {};
      continue;
    }
    depth += (token->kind == tok::l_paren) - (token->kind == tok::r_paren);
    argument = {word.file, argument ? argument.begin : token->span.begin, token->span.end};
  }
  return {};
}

}  // namespace

std::optional<MacroLaunch> read_macro_launch(const Unit& unit, const Conditionals& conditionals,
                                             clang::SourceLocation name, LaunchSite launch) {
  const clang::SourceManager& sources = unit.sources();
  const clang::SourceLocation parameter = sources.getImmediateExpansionRange(name).getBegin();
  const clang::SourceRange use = sources.getImmediateExpansionRange(parameter).getAsRange();
  if (sources.getImmediateSpellingLoc(name).isMacroID() || use.getBegin().isMacroID() || use.getEnd().isMacroID())
    return std::nullopt;
  const std::vector<Unit::Token> tokens = unit.span(use) ? unit.tokens(unit.span(use)) : std::vector<Unit::Token>();
  if (tokens.size() < 2 ||
      Span{launch.name.file, tokens[0].span.end, tokens[1].span.begin}.text().find('/') != std::string_view::npos)
    return std::nullopt;

  MacroLaunch result{.macro = tokens[0].span, .argument = argument_around(tokens, launch.name), .kernel = launch.name};
  const Conditionals::Placed* definition = sure_definition(unit, conditionals, result.macro.text(), use.getBegin());
  const clang::MacroInfo* macro = macro_at(unit, result.macro.text(), use.getBegin());
  if (!result.argument || !definition || !macro || is_installed(definition->directive.line.file->path))
    return std::nullopt;
  result.definition = definition->directive.line;
  result.defined_name = definition->directive.words.front().span;

  const auto mentions_of = [&](std::string_view word) {
    return llvm::count_if(macro->tokens(), [&](const clang::Token& token) {
      return token.getIdentifierInfo() && std::string_view(token.getIdentifierInfo()->getName()) == word;
    });
  };
  launch.name = unit.spelling_span(parameter);
  result.mentions = mentions_of(launch.name.text());
  // A copy would expand the macro's own name, and the last parameter of a variadic one may be several arguments.
  const bool is_variadic =
      macro->isVariadic() && std::string_view(macro->params().back()->getName()) == launch.name.text();
  if (mentions_of(result.macro.text()) > 0 || is_variadic || result.mentions == 0) return std::nullopt;
  result.launches = {launch};
  return result;
}

}  // namespace autotune::rewriter

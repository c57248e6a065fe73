#include "rewriter/frontend/assumptions/macro_values.h"

#include <algorithm>
#include <array>

namespace autotune::rewriter {
namespace {

namespace tok = clang::tok;

// The comparison takes one level of constexpr recursion for each character.
constexpr std::size_t kLongestText = 200;

constexpr auto kSpecifiers = std::to_array<std::string_view>(
    {"__host__",          "__device__", "__global__",   "__forceinline__", "__forceinline", "__noinline__",
     "__inline__",        "__inline",   "inline",       "static",          "__attribute__", "always_inline",
     "__always_inline__", "noinline",   "__restrict__", "__restrict",      "restrict",      "_Pragma",
     "__pragma",          "unroll",     "\"unroll\"",   "\"unroll 1\"",    "\"nounroll\""});

bool names_type(const Unit& unit, const clang::Token& token) {
  if (token.isOneOf(tok::kw_bool, tok::kw_char, tok::kw_short, tok::kw_int, tok::kw_long, tok::kw_signed,
                    tok::kw_unsigned, tok::kw_float, tok::kw_double))
    return true;
  return token.is(tok::identifier) &&
         unit.context().getTranslationUnitDecl()->lookup(token.getIdentifierInfo()).find_first<clang::TypeDecl>();
}

bool is_integer_arithmetic(const Unit& unit, const clang::Token& token) {
  if (token.isNot(tok::numeric_constant))
    return token.isOneOf(tok::l_paren, tok::r_paren, tok::plus, tok::minus, tok::star, tok::slash, tok::lessless);
  const std::string digits = unit.preprocessor().getSpelling(token);
  return digits.find_first_of(digits.starts_with("0x") ? ".pP_" : ".eE_") == std::string::npos;
}

}  // namespace

MacroValue value_of_macro(const Unit& unit, const std::string& name, const clang::MacroInfo& macro) {
  MacroValue value{.use = name};
  if (macro.isFunctionLike()) {
    std::vector<std::string> parameters;
    for (const clang::IdentifierInfo* parameter : macro.params()) parameters.push_back(parameter->getName().str());
    value.use += fmt::format("({})", fmt::join(parameters, ", "));
  }
  int depth = 0;
  bool is_quotable = !macro.isVariadic();
  for (const clang::Token& token : macro.tokens()) {
    const std::string word = unit.preprocessor().getSpelling(token);
    value.text += (token.hasLeadingSpace() && !value.text.empty() ? " " : "") + word;
    depth += token.is(tok::l_paren) - token.is(tok::r_paren);
    is_quotable &= depth >= 0 && !token.isOneOf(tok::hash, tok::hashhash) && word != "__COUNTER__" && word != "_Pragma";
  }

  const auto consists_of = [&](bool (*matches)(const Unit&, const clang::Token&)) {
    return macro.isObjectLike() && !macro.tokens_empty() &&
           std::ranges::all_of(macro.tokens(), [&](const clang::Token& token) { return matches(unit, token); });
  };
  const auto is_digits = [](const clang::Token& token) { return token.is(tok::numeric_constant); };
  if (!is_quotable || depth != 0 || value.text.size() > kLongestText) {
    value.form = MacroValue::Form::kUnquotable;
  } else if (consists_of(names_type)) {
    value.form = MacroValue::Form::kType;
  } else if (consists_of(is_integer_arithmetic) && std::ranges::any_of(macro.tokens(), is_digits) &&
             !macro.tokens().front().isOneOf(tok::star, tok::slash, tok::lessless) &&
             macro.tokens().back().isOneOf(tok::numeric_constant, tok::r_paren)) {
    value.form = MacroValue::Form::kInteger;
  }
  return value;
}

bool is_only_specifiers(const Conditionals::Placed& definition,
                        const std::vector<const Conditionals::Placed*>& changes) {
  const auto is_restrict = [](std::string_view word) { return word.find("restrict") != std::string_view::npos; };
  if (std::ranges::any_of(MacroText(definition.directive).names(), is_restrict)) return false;
  bool has_specifier = false;
  for (const Conditionals::Placed* change : changes) {
    if (change->directive.keyword != "define") continue;
    for (const Unit::Token& token : MacroText(change->directive).body) {
      const bool is_specifier = std::ranges::count(kSpecifiers, token.span.text()) > 0;
      if (!is_specifier && token.kind != tok::l_paren && token.kind != tok::r_paren) return false;
      has_specifier |= is_specifier;
    }
  }
  return has_specifier;
}

}  // namespace autotune::rewriter

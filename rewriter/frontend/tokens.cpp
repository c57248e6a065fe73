#include "rewriter/frontend/tokens.h"

#include <string>

#include "rewriter/frontend/parse/clang.h"

namespace autotune::rewriter {

std::vector<TextToken> tokens_in(std::string_view text) {
  static const clang::LangOptions kLanguage = [] {
    clang::LangOptions language;
    std::vector<std::string> includes;
    clang::LangOptions::setLangDefaults(language, clang::Language::CXX, {}, includes,
                                        clang::LangStandard::lang_gnucxx20);
    return language;
  }();
  // The lexer needs a NUL at the end.
  const std::string copy(text);
  clang::Lexer lexer({}, kLanguage, copy.data(), copy.data(), copy.data() + copy.size());
  lexer.SetCommentRetentionState(true);
  std::vector<TextToken> tokens;
  for (clang::Token raw; lexer.LexFromRawLexer(raw), raw.isNot(clang::tok::eof);) {
    using enum TextToken::Kind;
    const auto end = static_cast<std::size_t>(lexer.getBufferLocation() - copy.data());
    tokens.push_back({raw.is(clang::tok::raw_identifier) ? kWord
                      : raw.is(clang::tok::comment)      ? kComment
                                                         : kOther,
                      text.substr(end - raw.getLength(), raw.getLength())});
  }
  return tokens;
}

std::vector<std::size_t> offsets_of_name(std::string_view text, std::string_view word) {
  std::vector<std::size_t> offsets;
  std::string_view before;
  for (const TextToken& token : tokens_in(text)) {
    const bool is_member = before == "." || before == "->" || before == "::" || before == "template";
    if (token.text == word && !is_member) offsets.push_back(token.text.data() - text.data());
    if (token.kind != TextToken::Kind::kComment) before = token.text;
  }
  return offsets;
}

}  // namespace autotune::rewriter

// Clang's lexer, for pieces of text that are in no parsed file, or whose AST is gone.
#pragma once

#include <string_view>
#include <vector>

namespace autotune::rewriter {

struct TextToken {
  enum class Kind { kWord, kComment, kOther };
  Kind kind;
  std::string_view text;  // a part of the text that was given
};

// Without preprocessing.
std::vector<TextToken> tokens_in(std::string_view text);

// Where the text has the word, other than for a member.
std::vector<std::size_t> offsets_of_name(std::string_view text, std::string_view word);

}  // namespace autotune::rewriter

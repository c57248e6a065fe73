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

}  // namespace autotune::rewriter

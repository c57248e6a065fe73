// A file's tokens, for finding what a diff has added and telling whether it has changed.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/frontend/tokens.h"

namespace autotune::rewriter {

// The tokens other than comments. The text must outlive it.
class CodeText {
 public:
  explicit CodeText(std::string_view text);

  std::size_t size() const { return tokens_.size(); }
  // Empty beyond either end.
  std::string_view operator[](std::size_t index) const { return index < size() ? tokens_[index].text : ""; }
  bool is_word(std::size_t index) const { return index < size() && tokens_[index].kind == TextToken::Kind::kWord; }
  std::size_t begin_of(std::size_t index) const;
  std::size_t end_of(std::size_t index) const { return begin_of(index) + (*this)[index].size(); }
  bool starts_line(std::size_t index) const;

  // The first token that starts at this offset or later.
  std::size_t index_at(std::size_t offset) const;
  // The bracket that closes this `(`, `[`, `{` or `<`, or size().
  std::size_t closing_of(std::size_t opening) const;

 private:
  std::string_view text_;
  std::vector<TextToken> tokens_;
};

// The text without what cannot change a kernel's results: its layout, its comments, and the marks that other diffs add.
std::string plain_code(std::string_view text);

std::string short_digest(std::string_view text);

int line_at(std::string_view text, std::size_t offset);

}  // namespace autotune::rewriter

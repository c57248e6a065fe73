#include "rewriter/frontend/code_text.h"

#include <fmt/format.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>

namespace autotune::rewriter {

CodeText::CodeText(std::string_view text) : text_(text), tokens_(tokens_in(text)) {
  std::erase_if(tokens_, [](const TextToken& token) { return token.kind == TextToken::Kind::kComment; });
  // The lexer counts a backslash at a line's end to the token that follows it.
  for (TextToken& token : tokens_) {
    while (token.text.starts_with("\\\n") || token.text.starts_with("\\\r\n"))
      token.text.remove_prefix(token.text.find('\n') + 1);
  }
}

std::size_t CodeText::begin_of(std::size_t index) const {
  return index < size() ? tokens_[index].text.data() - text_.data() : text_.size();
}

bool CodeText::starts_line(std::size_t index) const {
  if (index == 0 || index >= size()) return true;
  const std::string_view gap = text_.substr(end_of(index - 1), begin_of(index) - end_of(index - 1));
  for (std::size_t at = gap.find('\n'); at != std::string_view::npos; at = gap.find('\n', at + 1))
    if (!gap.substr(0, at).ends_with('\\') && !gap.substr(0, at).ends_with("\\\r")) return true;
  return false;
}

std::size_t CodeText::index_at(std::size_t offset) const {
  const auto offset_of = [&](const TextToken& token) {
    return static_cast<std::size_t>(token.text.data() - text_.data());
  };
  return std::ranges::lower_bound(tokens_, offset, {}, offset_of) - tokens_.begin();
}

std::size_t CodeText::closing_of(std::size_t opening) const {
  const bool is_angle = (*this)[opening] == "<";
  std::ptrdiff_t angles = 0;
  int depth = 0;
  for (std::size_t index = opening; index < size(); ++index) {
    const std::string_view token = (*this)[index];
    if (token == "(" || token == "[" || token == "{") ++depth;
    if (token == ")" || token == "]" || token == "}") --depth;
    if (is_angle && depth == 0 && token == "<") ++angles;
    if (is_angle && depth == 0 && (token == ">" || token == ">>")) angles -= std::ssize(token);
    if (depth < 0 || (is_angle && token == ";")) break;
    if (depth == 0 && angles <= 0) return index;
  }
  return size();
}

std::string plain_code(std::string_view text) {
  const CodeText code(text);
  std::string plain;
  bool is_in_directive = false;
  for (std::size_t index = 0; index <= code.size(); ++index) {
    if (code.starts_line(index)) {
      if (is_in_directive) plain += "\n ";
      is_in_directive = code[index] == "#";
    }
    if (code[index] == "[" && code[index + 2] == "maybe_unused" && code[index + 3] == "]") {
      index += 4;
    } else if (code[index] == ">>") {
      plain += "> > ";
    } else if (!code[index].empty() && code[index] != "__constant__" && code[index] != "__device__") {
      plain.append(code[index]) += ' ';
    }
  }
  std::erase(plain, '\r');
  return plain;
}

std::string short_digest(std::string_view text) {
  return fmt::format("{:016x}", llvm::xxh3_64bits(llvm::StringRef(text))).substr(0, 10);
}

int line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace autotune::rewriter

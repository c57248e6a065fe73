#include "rewriter/emit/print/comments.h"

#include <algorithm>
#include <vector>

#include "rewriter/frontend/tokens.h"

namespace autotune::rewriter {
namespace {

std::vector<std::string_view> comments_in(std::string_view text) {
  std::vector<std::string_view> comments;
  for (const TextToken& token : tokens_in(text))
    if (token.kind == TextToken::Kind::kComment) comments.push_back(token.text);
  return comments;
}

}  // namespace

bool ends_in_line_comment(std::string_view text) {
  if (text.find("//", text.rfind('\n') + 1) == std::string_view::npos) return false;
  const std::vector<TextToken> tokens = tokens_in(text);
  return tokens.back().kind == TextToken::Kind::kComment && tokens.back().text.starts_with("//");
}

std::string with_comments_for_nvrtc(std::string source) {
  for (const std::string_view comment : comments_in(source)) {
    char* const begin = source.data() + (comment.data() - source.data());
    std::replace(begin, begin + comment.size(), '\xff', '?');
  }
  return source;
}

std::string with_comments_of(std::string_view old, std::string text, bool is_statement) {
  std::string lost;
  for (const std::string_view comment : comments_in(old)) {
    // Later lines may have a new margin. A backslash would take the next line of code into the comment.
    const std::string_view first_line = comment.substr(0, comment.find_first_of("\r\n"));
    if (text.find(first_line) != std::string::npos) continue;
    const bool is_continued =
        comment[1] == '/' && comment.substr(0, comment.find_last_not_of(" \t\r\n") + 1).ends_with('\\');
    lost.append(comment).append(is_continued ? "\n\n" : is_statement || comment[1] == '/' ? "\n" : " ");
  }
  if (lost.empty() || !is_statement || !text.starts_with("{\n")) return lost + text;

  const std::size_t margin = std::min(text.find_first_not_of(" \t", 2), text.size()) - 2;
  std::string indented;
  for (const char letter : lost) indented += letter == '\n' ? "\n" + text.substr(2, margin) : std::string(1, letter);
  return text.insert(2 + margin, indented);
}

}  // namespace autotune::rewriter

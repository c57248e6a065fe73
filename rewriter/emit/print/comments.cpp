#include "rewriter/emit/print/comments.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "rewriter/emit/print/style.h"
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

std::string without_remarks(std::string text) {
  // With the mark of a pinned line.
  constexpr const char* kBlanks = " \t\r\x01";
  if (text.find("\\\n") != std::string::npos || text.find("\\\r") != std::string::npos) return text;
  const std::string old = text;
  const std::vector<std::string_view> comments = comments_in(old);
  for (const std::string_view comment : std::views::reverse(comments)) {
    const std::size_t at = comment.data() - old.data();
    const std::size_t end = std::min(text.find_first_not_of(kBlanks, at + comment.size()), text.size());
    if (at == 0 || (end < text.size() && text[end] != '\n')) continue;
    std::size_t begin = text.find_last_not_of(kBlanks, at - 1) + 1;
    if (begin > 0 && text[begin - 1] == '\n') {
      // A blank line on each side would leave two.
      const std::size_t next = text.find_first_not_of(kBlanks, end + 1);
      const std::size_t previous = --begin > 0 ? text.find_last_not_of(kBlanks, begin - 1) : std::string::npos;
      if (next < text.size() && text[next] == '\n' && previous < begin && text[previous] == '\n') begin = previous;
    }
    text.erase(begin, end - begin);
  }
  return text;
}

Span above_comments(const Span& place) {
  Span top = place.start();
  if (!starts_line(top)) return top;
  const std::string_view before = std::string_view(place.file->text).substr(0, place.begin);
  const std::vector<TextToken> tokens = tokens_in(before);
  for (const TextToken& token : std::views::reverse(tokens)) {
    const std::size_t begin = token.text.data() - before.data();
    const Span comment{place.file, begin, begin + token.text.size()};
    const bool is_adjacent = std::ranges::count(Span{place.file, comment.end, top.begin}.text(), '\n') == 1;
    // A backslash may have made it a part of a directive.
    const std::size_t previous = begin == 0 ? std::string::npos : before.find_last_not_of(" \t\r\n", begin - 1);
    if (token.kind != TextToken::Kind::kComment || !is_adjacent || !starts_line(comment) ||
        token.text.starts_with('\\') || (previous < begin && before[previous] == '\\'))
      break;
    top = comment.start();
  }
  return top;
}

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

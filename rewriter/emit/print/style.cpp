#include "rewriter/emit/print/style.h"

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

namespace autotune::rewriter {
namespace {

constexpr char kPin = '\x01';

// `change` gets each line but the first, and the line before it.
std::string change_later_lines(
    std::string_view text, const std::function<std::string(std::string_view line, std::string_view previous)>& change) {
  std::string_view previous = text.substr(0, text.find('\n'));
  std::string result(previous);
  for (std::size_t end = previous.size(); end < text.size(); end += 1 + previous.size()) {
    const std::string_view line = text.substr(end + 1, text.find('\n', end + 1) - (end + 1));
    result += '\n' + change(line, previous);
    previous = line;
  }
  return result;
}

std::size_t line_start(const Span& span) {
  return span.begin == 0 ? 0 : span.file->text.rfind('\n', span.begin - 1) + 1;
}

// `closing` is what will end the raw string that is open before the line, or empty. Gives the same after the line.
std::string raw_string_after(std::string_view line, std::string closing) {
  while (true) {
    const std::size_t at = line.find(closing.empty() ? "R\"" : closing);
    if (at == std::string_view::npos) return closing;
    line.remove_prefix(at + 2);
    const std::size_t parenthesis = line.find_first_of("(\" ),;");
    const bool opens = closing.empty() && parenthesis != std::string_view::npos && line[parenthesis] == '(';
    closing = opens ? ")" + std::string(line.substr(0, parenthesis)) + '"' : "";
  }
}

// What the block's first indented statement has beyond the margin. Empty if there is none.
std::string_view step_into(const Node& block, std::string_view margin) {
  for (const NodePtr& statement : block.children) {
    if (!statement->span || !starts_line(statement->span)) continue;
    const std::string_view own = margin_of(statement->span);
    if (own.size() > margin.size() && own.starts_with(margin)) return own.substr(margin.size());
  }
  return {};
}

}  // namespace

std::string_view margin_of(const Span& span) {
  const std::string_view line = std::string_view(span.file->text).substr(line_start(span));
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool starts_line(const Span& span) { return line_start(span) + margin_of(span).size() >= span.begin; }

bool ends_line(const Span& span) {
  std::string_view rest = std::string_view(span.file->text).substr(span.end);
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r"), rest.size()));
  return rest.starts_with('\n') || rest.starts_with("//");
}

std::string without_margin(std::string_view text, std::string_view margin) {
  std::string raw_string;
  return change_later_lines(text, [&](std::string_view line, std::string_view previous) {
    raw_string = raw_string_after(previous, raw_string);
    if (line.starts_with(kPin)) return std::string(line);
    // After a backslash the blanks may be part of a string.
    const bool is_continued = previous.ends_with('\\') || previous.ends_with("\\\r") || !raw_string.empty();
    const bool is_blank = line.find_first_not_of(" \t\r") == std::string_view::npos;
    return line.starts_with(margin) && !is_continued && !is_blank ? std::string(line.substr(margin.size()))
                                                                  : kPin + std::string(line);
  });
}

std::string with_margin(std::string_view text, std::string_view margin) {
  return change_later_lines(text, [&](std::string_view line, std::string_view) {
    return std::string(line.empty() || line.starts_with(kPin) ? "" : margin).append(line);
  });
}

Style::Style(const ParsedKernel& kernel) {
  const NodePtr& body = kernel.function->body;
  if (!body->span || !kernel.definition.whole) return;
  body_ = body->span;
  outer_ = margin_of(kernel.definition.whole);
  // Each block has one vote, and the first wins a tie.
  std::vector<std::string_view> steps;
  const auto vote = [&](const auto& self, const Node& node) -> void {
    if (node.is(Kind::kBlock) && node.span) {
      const std::string_view step = step_into(node, &node == body.get() ? outer_ : margin(node));
      if (!step.empty()) steps.push_back(step);
    }
    for (const NodePtr& child : node.children)
      if (child->is_statement()) self(self, *child);
  };
  vote(vote, *body);
  std::map<std::string_view, int> votes;
  for (const std::string_view step : steps) ++votes[step];
  if (!steps.empty())
    indent_ = *std::ranges::max_element(steps, {}, [&](std::string_view step) { return votes[step]; });
}

std::string_view Style::margin(const Node& node) const {
  if (!node.is(Kind::kBlock)) return margin_of(node.span);
  const Span closing{node.span.file, node.span.end - 1, node.span.end};
  return starts_line(closing) ? margin_of(closing) : node.span == body_ ? outer_ : margin_of(node.span);
}

std::string Style::reindented(std::string_view text) const {
  return change_later_lines(text, [&](std::string_view line, std::string_view) {
    std::string margin;
    for (; line.starts_with("  "); line.remove_prefix(2)) margin += indent_;
    return margin.append(line);
  });
}

std::string Style::finished(std::string_view text, const SourceFile& file) {
  const std::size_t first_end = file.text.find('\n');
  const bool has_returns = first_end != std::string::npos && first_end > 0 && file.text[first_end - 1] == '\r';
  std::string result;
  char previous = 0;
  for (const char letter : text) {
    if (letter == '\n' && has_returns && !result.ends_with('\r')) result += '\r';
    if (letter != kPin || previous != '\n') result += letter;
    previous = letter;
  }
  return result;
}

}  // namespace autotune::rewriter

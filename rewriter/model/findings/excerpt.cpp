#include "rewriter/model/findings/excerpt.h"

#include <cctype>
#include <map>
#include <set>

namespace autotune::rewriter {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

std::size_t start_of(const Line& line) {
  std::size_t start = 0;
  for (int number = 1; number < line.number; ++number) start = line.file->text.find('\n', start) + 1;
  return start;
}

std::string line_from(const SourceFile& file, std::size_t start) {
  std::string line = file.text.substr(start, file.text.find('\n', start) - start);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::size_t find_word(std::string_view line, std::string_view word) {
  const auto is_in_name = [&](std::size_t at) {
    return at < line.size() && (std::isalnum(static_cast<unsigned char>(line[at])) != 0 || line[at] == '_');
  };
  std::size_t at = word.empty() ? kNone : line.find(word);
  while (at != kNone && (is_in_name(at - 1) || is_in_name(at + word.size()))) at = line.find(word, at + 1);
  return at;
}

Excerpt excerpt_of(const Span& span) {
  const Line line = line_of(span);
  const std::size_t column = span.begin - start_of(line);
  std::string text = line_from(*span.file, span.begin - column);
  const std::size_t length = std::min(span.end - span.begin, text.size() - column);
  return {line.place(), static_cast<int>(column) + 1, static_cast<int>(length), std::move(text)};
}

using LineNumbers = std::map<const SourceFile*, std::set<int>>;

void add_lines(const Function& function, Span whole, std::set<const Function*>& seen, LineNumbers& lines) {
  if (!seen.insert(&function).second) return;
  if (!whole) whole = function.text ? function.text->whole : function.written_body();
  if (whole) {
    const int last = line_of(whole.finish()).number;
    for (int number = line_of(whole).number; number <= last; ++number) lines[whole.file].insert(number);
  }
  visit(function.body, [&](const NodePtr& node) {
    if (node->line.file) lines[node->line.file].insert(node->line.number);
    if (node->callee) add_lines(*node->callee, {}, seen, lines);
  });
}

}  // namespace

Excerpt excerpt_of(const NodePtr& node, const Line& line, const std::string& word) {
  NodePtr written = node;
  while (written && written->implicit && !written->children.empty()) written = (*written)[0];
  // Expanded text has other columns than the user's.
  if (written && written->span && !written->span.file->expansion) return excerpt_of(written->span);
  if (!line.file) return {};
  std::string text = line_from(*line.file, start_of(line));
  if (const std::size_t at = find_word(text, word); at != kNone)
    return {line.place(), static_cast<int>(at) + 1, static_cast<int>(word.size()), std::move(text)};
  const std::size_t first = text.find_first_not_of(" \t");
  return {line.place(), first == kNone ? 1 : static_cast<int>(first) + 1, 1, std::move(text)};
}

Excerpt kernel_name(const ParsedKernel& kernel) {
  return kernel.definition.name ? excerpt_of(kernel.definition.name)
                                : excerpt_of(nullptr, kernel.function->body->line, kernel.info.base_name);
}

std::vector<Listing> listings_of(const ParsedKernel& kernel) {
  std::set<const Function*> seen;
  LineNumbers lines;
  add_lines(*kernel.function, kernel.definition.whole, seen, lines);
  std::vector<Listing> listings;
  for (const SourceFile& file : kernel.files) {
    const std::set<int>& numbers = lines[&file];
    for (std::size_t start = 0; const int number : numbers) {
      const bool goes_on = numbers.contains(number - 1);
      if (!goes_on) listings.push_back({{file.name, number}});
      start = goes_on ? file.text.find('\n', start) + 1 : start_of({&file, number});
      listings.back().lines.push_back(line_from(file, start));
    }
  }
  return listings;
}

}  // namespace autotune::rewriter

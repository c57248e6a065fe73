#include "rewriter/emit/diff/signature.h"

#include "rewriter/emit/print/style.h"

namespace autotune::rewriter {

Span written_launch_bounds(const Definition& definition) {
  const std::string_view head = Span{definition.name.file, definition.whole.begin, definition.name.begin}.text();
  const std::size_t begin = head.rfind("__launch_bounds__");
  int depth = 0;
  for (std::size_t at = begin; at < head.size(); ++at) {
    depth += head[at] == '(';
    if (head[at] == ')' && --depth == 0)
      return {definition.name.file, definition.whole.begin + begin, definition.whole.begin + at + 1};
  }
  return {};
}

std::vector<Edit> signature_edits(const Definition& definition, const std::string& name, const std::string& parameter,
                                  std::size_t dropped) {
  constexpr std::size_t kLongestLine = 100;
  std::vector<Edit> edits;
  if (!name.empty()) edits.push_back({definition.name, name});
  const Span& list = definition.parameters;
  if (!list || (name.empty() && parameter.empty())) return edits;

  const std::string& text = list.file->text;
  const std::size_t line = text.rfind('\n', list.begin - 1) + 1;
  const std::size_t column = list.begin - line;
  const std::size_t grown = column + (name.empty() ? 0 : name.size() - definition.name.text().size());
  const std::size_t new_column = grown - std::min(dropped, column - margin_of(list).size());
  const bool breaks_line = list.text().find_first_of("\r\n") == 0;
  bool is_lined_up = false;
  for (std::size_t end = text.find('\n', list.begin); end < list.end && !breaks_line; end = text.find('\n', end + 1)) {
    if (text.find_first_not_of(' ', end + 1) - (end + 1) != column) continue;
    is_lined_up = true;
    if (new_column != column) edits.push_back({{list.file, end + 1, end + 1 + column}, std::string(new_column, ' ')});
  }

  if (parameter.empty()) return edits;
  if (definition.host_parameters.empty()) {
    edits.push_back({list, parameter});
    return edits;
  }
  const std::size_t width = text.find_first_of("\r\n{", list.begin) - list.begin + new_column + parameter.size();
  std::string gap = breaks_line ? "" : " ";
  if (!breaks_line && (is_lined_up || width > kLongestLine)) {
    const std::string_view margin = margin_of(list);
    constexpr std::size_t kContinuation = 4;
    const bool can_line_up = is_lined_up || width - parameter.size() <= kLongestLine;
    gap = "\n" + std::string(margin) + std::string(can_line_up ? new_column - margin.size() : kContinuation, ' ');
  }
  edits.push_back({list.start(), Style::finished(parameter + "," + gap, *list.file)});
  return edits;
}

}  // namespace autotune::rewriter

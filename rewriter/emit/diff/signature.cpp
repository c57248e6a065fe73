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

std::vector<Edit> signature_edits(const Definition& definition, const std::string& name, const std::string& parameter) {
  constexpr std::size_t kLongestLine = 100;
  std::vector<Edit> edits;
  if (!name.empty()) edits.push_back({definition.name, name});
  const Span& list = definition.parameters;
  if (!list || (name.empty() && parameter.empty())) return edits;

  const std::string& text = list.file->text;
  const std::size_t line = text.rfind('\n', list.begin - 1) + 1;
  const std::size_t growth = name.empty() ? 0 : name.size() - definition.name.text().size();
  const bool breaks_line = list.text().find_first_of("\r\n") == 0;
  bool is_lined_up = false;
  for (std::size_t end = text.find('\n', list.begin); end < list.end && !breaks_line; end = text.find('\n', end + 1)) {
    if (text.find_first_not_of(' ', end + 1) - (end + 1) != list.begin - line) continue;
    is_lined_up = true;
    if (growth > 0) edits.push_back({{list.file, end + 1, end + 1}, std::string(growth, ' ')});
  }

  if (parameter.empty()) return edits;
  if (definition.host_parameters.empty()) {
    edits.push_back({list, parameter});
    return edits;
  }
  const std::size_t width = text.find_first_of("\r\n{", list.begin) - line + growth + parameter.size();
  std::string gap = breaks_line ? "" : " ";
  if (!breaks_line && (is_lined_up || width > kLongestLine)) {
    const std::string_view margin = margin_of(list);
    gap = "\n" + std::string(margin) + std::string(list.begin - line - margin.size() + growth, ' ');
  }
  edits.push_back({list.start(), Style::finished(parameter + "," + gap, *list.file)});
  return edits;
}

}  // namespace autotune::rewriter

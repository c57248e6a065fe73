#include "rewriter/record/erasing.h"

#include <algorithm>
#include <string_view>

namespace autotune::rewriter {
namespace {

constexpr const char* kBlanks = " \t\r\n";

}  // namespace

void erase_paragraph(std::string& text, std::size_t begin, std::size_t end) {
  const std::size_t lead = begin == 0 ? 0 : text.find_last_not_of(kBlanks, begin - 1) + 1;
  const std::string_view gap = std::string_view(text).substr(lead, begin - lead);
  const std::size_t next = std::min(text.find_first_not_of(" \t", end), text.size());
  const bool ends_line = next == text.size() || text[next] == '\r' || text[next] == '\n';
  if (std::ranges::count(gap, '\n') != 2 || !ends_line)
    return erase_lines(text, begin, text.find_first_not_of(kBlanks, end));
  const std::size_t line_end = lead + gap.find_first_of("\r\n");
  text.erase(line_end, end - line_end);
}

void erase_lines(std::string& text, std::size_t begin, std::size_t end) {
  end = std::min(end, text.size());
  if (text.compare(end, 2, "\r\n") == 0) ++end;
  if (text.compare(end, 1, "\n") == 0) end = std::min(text.find_first_not_of(" \t", end + 1), text.size());
  text.erase(begin, end - begin);
}

void erase_own_line(std::string& text, std::size_t begin, std::size_t end) {
  std::size_t line_break = text.rfind('\n', begin);
  if (line_break == std::string::npos) return erase_lines(text, begin, end);
  if (line_break > 0 && text[line_break - 1] == '\r') --line_break;
  text.erase(line_break, end - line_break);
}

}  // namespace autotune::rewriter

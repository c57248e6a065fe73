#include "tuner/report/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "tuner/report/text.h"

namespace autotune::tuner {
namespace {

constexpr std::size_t kParagraphWidth = 100;
constexpr std::size_t kMostSourceBytes = 160;
constexpr std::string_view kBold = "1";
constexpr std::string_view kWarning = "1;35";
constexpr std::string_view kNote = "1;36";
constexpr std::string_view kCaret = "1;32";

// A tab's width depends on the terminal and the margin, so it would move the text away from the caret.
std::string on_one_line(std::string_view text) {
  std::string result;
  for (const char byte : printable(text)) result += byte == '\t' ? "    " : byte == '\n' ? " " : std::string(1, byte);
  return result;
}

std::string padded(const std::string& cell, std::size_t width, bool is_text) {
  const std::string padding(width - width_of(cell), ' ');
  return is_text ? cell + padding : padding + cell;
}

}  // namespace

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool wants_colour() {
  const char* ban = std::getenv("NO_COLOR");
  return can_redraw() && (ban == nullptr || *ban == 0);
}

std::string Terminal::painted(std::string_view code, std::string_view text) const {
  return has_colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

void Terminal::text(std::string_view text) { out_ << printable(text); }

void Terminal::heading(std::string_view title) { out_ << '\n' << painted(kBold, printable(title)) << '\n'; }

void Terminal::paragraph(std::string_view text, const std::string& lead) {
  std::istringstream words(printable(text));
  std::string line;
  std::string start = lead;
  for (std::string word; words >> word; line += (line.empty() ? "" : " ") + word) {
    if (line.empty() || lead.size() + width_of(line) + width_of(word) < kParagraphWidth) continue;
    out_ << std::exchange(start, std::string(lead.size(), ' ')) << std::exchange(line, "") << '\n';
  }
  if (!line.empty()) out_ << start << line << '\n';
}

void Terminal::table(const Table& table) {
  if (table.rows.empty()) return;
  std::vector<std::vector<std::string>> rows{table.header};
  for (const std::vector<std::string>& row : table.rows) rows.emplace_back(row).front().insert(0, "  ");
  std::vector<std::size_t> widths(table.header.size());
  for (std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column] = on_one_line(row[column])));
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += padded(row[column], widths[column], column < table.text_columns) + "   ";
    line.erase(line.find_last_not_of(' ') + 1);
    &row == &rows.front() ? heading(line) : text(line + '\n');
  }
  paragraph(table.legend, "  ");
}

void Terminal::diagnostic_line(const rewriter::Excerpt& where, bool is_warning, std::string_view message) {
  out_ << fmt::format(
      "{} {} {}\n", painted(kBold, on_one_line(fmt::format("{}:{}:", describe(where.place), where.column))),
      is_warning ? painted(kWarning, "warning:") : painted(kNote, "note:"), painted(kBold, on_one_line(message)));
}

void Terminal::diagnostic(const rewriter::Excerpt& where, bool is_warning, std::string_view message) {
  diagnostic_line(where, is_warning, message);
  // Of a very long line, the part around the caret.
  const std::string_view line = where.line;
  const std::size_t start = std::min<std::size_t>(where.column - 1, line.size());
  const std::size_t from = line.size() > kMostSourceBytes ? start - std::min(start, kMostSourceBytes / 2) : 0;
  const std::string_view rest = line.substr(start, from + kMostSourceBytes - start);
  const std::string before = (from > 0 ? "..." : "") + on_one_line(line.substr(from, start - from));
  const std::size_t marked = width_of(on_one_line(rest.substr(0, where.length)));
  out_ << fmt::format("{:>5} | {}{}{}\n", where.place.line, before, on_one_line(rest),
                      start + rest.size() < line.size() ? "..." : "");
  out_ << fmt::format("      | {}{}\n", std::string(width_of(before), ' '),
                      painted(kCaret, "^" + std::string(std::max<std::size_t>(marked, 1) - 1, '~')));
}

}  // namespace autotune::tuner

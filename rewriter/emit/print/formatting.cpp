#include "rewriter/emit/print/formatting.h"

#include <clang/Format/Format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "rewriter/emit/print/style.h"
#include "rewriter/frontend/code_text.h"

namespace autotune::rewriter {
namespace {

using clang::format::FormatStyle;
using clang::tooling::Range;

constexpr std::size_t kUsualLimit = 100;
constexpr std::size_t kLongestLine = 120;

// Nothing if there is none, or libFormat cannot read it.
std::optional<FormatStyle> projects_style(const SourceFile& file) {
  llvm::Expected<FormatStyle> style = clang::format::getStyle("file", file.path.native(), "none", "", nullptr, true,
                                                              [](const llvm::SMDiagnostic&, void*) {});
  if (!style) {
    llvm::consumeError(style.takeError());
    return std::nullopt;
  }
  return style->DisableFormat ? std::nullopt : std::optional(*style);
}

bool has_braces_on_own_lines(const ParsedKernel& kernel) {
  const Span body = kernel.function->written_body();
  if (!body) return false;
  const CodeText code(body.text());
  int lead = 0;
  for (std::size_t index = 1; index < code.size(); ++index)
    if (code[index] == "{" && (code[index - 1] == ")" || code[index - 1] == "else"))
      lead += code.starts_line(index) ? 1 : -1;
  return lead > 0;
}

FormatStyle files_style(const ParsedKernel& kernel, bool has_own_lines) {
  constexpr unsigned kTab = 4;
  const std::string indent = Style(kernel).indent();
  FormatStyle style = clang::format::getGoogleStyle(FormatStyle::LK_Cpp);
  const bool has_tabs = indent.starts_with('\t');
  style.UseTab = has_tabs ? FormatStyle::UT_ForContinuationAndIndentation : FormatStyle::UT_Never;
  style.TabWidth = style.IndentWidth = has_tabs ? kTab : indent.size();
  style.ContinuationIndentWidth = 2 * style.IndentWidth;
  style.ColumnLimit = kLongestLine;
  style.ReflowComments = FormatStyle::RCS_Never;
  style.BreakStringLiterals = false;
  style.IndentPPDirectives = FormatStyle::PPDIS_Leave;
  if (has_own_lines) style.BreakBeforeBraces = FormatStyle::BS_Allman;
  return style;
}

// Where the edits' texts are in the result.
std::vector<Range> ranges_of(const SourceFile& file, const std::vector<Edit>& edits) {
  std::vector<Range> ranges;
  std::size_t added = 0;
  std::size_t removed = 0;
  for (const Edit& edit : std::set(edits.begin(), edits.end())) {
    if (edit.span.file != &file) continue;
    const std::size_t first = edit.text.find_first_not_of(" \t\r\n");
    if (first != std::string::npos && edit.text.find('\n') != std::string::npos)
      ranges.emplace_back(edit.span.begin + added - removed + first, edit.text.find_last_not_of(" \t\r\n") - first);
    added += edit.text.size();
    removed += edit.span.text().size();
  }
  return ranges;
}

// A line that the user wrote stays as it is in a copy too.
std::vector<Range> long_lines(const std::string& text, const std::vector<Range>& ranges, const std::string& original) {
  std::vector<Range> lines;
  for (const Range& range : ranges) {
    for (std::size_t at = range.getOffset(), end = 0; at < range.getOffset() + range.getLength(); at = end + 1) {
      end = std::min(text.find('\n', at), text.size());
      const std::string_view line = llvm::StringRef(text).slice(at, end).trim();
      if (end - at > kLongestLine && !line.starts_with("//") && !line.starts_with('#') &&
          original.find(line) == std::string::npos)
        lines.emplace_back(line.data() - text.data(), line.size());
    }
  }
  return lines;
}

// Whether the change is to the line break or the margin around a statement, a comment or a directive.
bool is_between_statements(const CodeText& code, std::string_view text, const clang::tooling::Replacement& change) {
  const std::size_t end = change.getOffset() + change.getLength();
  const std::size_t next = code.index_at(end);
  if (!code.starts_line(next)) return false;
  const std::string_view previous = code[next - 1];
  const std::size_t line = text.rfind('\n', code.begin_of(next - 1)) + 1;
  const bool follows_directive = llvm::StringRef(text).substr(line).ltrim(" \t").starts_with("#");
  return next == 0 || previous == ";" || previous == "{" || previous == "}" || follows_directive || code[next] == "#" ||
         code[next] == "{" || code.begin_of(next) != text.find_first_not_of(" \t\r\n", end);
}

bool lies_in(const std::vector<Range>& ranges, const clang::tooling::Replacement& change) {
  const Range own(change.getOffset(), change.getLength());
  return std::ranges::any_of(ranges, [&](const Range& range) { return range.contains(own); });
}

}  // namespace

std::string formatted_text(const ParsedKernel& kernel, const SourceFile& file, const std::vector<Edit>& edits) {
  std::string text = apply_edits({&file, 0, file.text.size()}, edits);
  std::vector<Range> ranges = ranges_of(file, edits);
  if (ranges.empty()) return text;
  std::optional<FormatStyle> style = projects_style(file);
  if (!style) {
    const bool has_own_lines = has_braces_on_own_lines(kernel);
    style = files_style(kernel, has_own_lines);
    if (!has_own_lines) ranges = long_lines(text, ranges, file.text);
    if (ranges.empty()) return text;
  }
  // A guard compares its argument's spelling.
  style->WhitespaceSensitiveMacros.emplace_back("AUTOTUNE_TEXT");
  style->InsertBraces = style->RemoveBracesLLVM = style->RemoveSemicolon = style->InsertNewlineAtEOF = false;
  style->RemoveParentheses = FormatStyle::RPS_Leave;
  style->QualifierAlignment = FormatStyle::QAS_Leave;
  style->BreakStringLiterals = false;
  style->LineEnding = FormatStyle::LE_DeriveLF;
  // libFormat also tidies the lines around those that it is asked for.
  const CodeText code(text);
  clang::tooling::Replacements changes;
  for (const clang::tooling::Replacement& change : clang::format::reformat(*style, text, ranges, file.path.native()))
    if (lies_in(ranges, change) || !is_between_statements(code, text, change)) llvm::cantFail(changes.add(change));
  std::string result = llvm::cantFail(clang::tooling::applyAllReplacements(text, changes));
  return plain_code(result) == plain_code(text) ? result : text;
}

std::size_t column_limit(const SourceFile& file) {
  const std::optional<FormatStyle> style = projects_style(file);
  return style && style->ColumnLimit > 0 ? style->ColumnLimit : kUsualLimit;
}

}  // namespace autotune::rewriter

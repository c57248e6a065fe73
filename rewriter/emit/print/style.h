// Indentation and line ends. New text is built at the left margin with bare newlines, and takes on the file's habits
// when it is put in place.
#pragma once

#include <string>
#include <string_view>

#include "rewriter/tree/parsed_kernel.h"

namespace autotune::rewriter {

// The blanks that start the line on which the span starts.
std::string_view margin_of(const Span& span);
bool starts_line(const Span& span);

// Whether only blanks, or a comment to the line's end, follow the span.
bool ends_line(const Span& span);

// Both leave the first line alone, since something stands before it. A line that lacks the margin, such as a pragma
// in the first column, or that is part of a string, is pinned: it keeps its bytes through every later move.
std::string without_margin(std::string_view text, std::string_view margin);
std::string with_margin(std::string_view text, std::string_view margin);

class Style {
 public:
  explicit Style(const ParsedKernel& kernel);

  // One level.
  const std::string& indent() const { return indent_; }

  // Of a node that has a span. A block's opening brace may end a continued line, whose margin is not the block's.
  std::string_view margin(const Node& node) const;

  // For text that is written with two spaces a level.
  std::string reindented(std::string_view text) const;

  // The text as it goes into a file: unpinned, and with that file's line ends.
  static std::string finished(std::string_view text, const SourceFile& file);

 private:
  std::string indent_ = "  ";
  Span body_;
  std::string_view outer_;
};

}  // namespace autotune::rewriter

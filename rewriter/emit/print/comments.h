// Comments in text that is printed.
#pragma once

#include <string>
#include <string_view>

#include "rewriter/tree/source.h"

namespace autotune::rewriter {

// `text`, headed by each comment of `old` that it lacks. A node that is printed anew has no other place for those that
// stood between its parts.
std::string with_comments_of(std::string_view old, std::string text, bool is_statement);

// Without the comments that end a line, and the lines that held nothing else.
std::string without_remarks(std::string text);

// The start of the comments that stand directly above the place, on lines of their own. Otherwise the place itself.
Span above_comments(const Span& place);

// Whether it would take in more text on its last line.
bool ends_in_line_comment(std::string_view text);

// NVRTC takes the byte 0xff, a letter in Latin-1 and in Cyrillic code pages, for the end of the file.
std::string with_comments_for_nvrtc(std::string source);

}  // namespace autotune::rewriter

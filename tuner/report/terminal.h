// Writes to a terminal or a pipe. Whatever text it is given stays text.
#pragma once

#include <ostream>
#include <string>
#include <string_view>

#include "rewriter/diagnosis.h"
#include "tuner/report/wording.h"

namespace autotune::tuner {

// Standard output is a terminal that obeys escape codes. For colour, NO_COLOR must not be set either.
bool can_redraw();
bool wants_colour();

class Terminal {
 public:
  Terminal(std::ostream& out, bool has_colour) : out_(out), has_colour_(has_colour) {}

  void text(std::string_view text);
  void heading(std::string_view title);
  // In lines of at most 100 characters. `lead` starts the first, and the others are indented as far.
  void paragraph(std::string_view text, const std::string& lead = "");
  // With a blank line before it. Nothing if it has no rows.
  void table(const Table& table);

  // As compilers write it: file:line:column, the message, the source line, and a caret.
  void diagnostic(const rewriter::Excerpt& where, bool is_warning, std::string_view message);
  // Only the first of those lines.
  void diagnostic_line(const rewriter::Excerpt& where, bool is_warning, std::string_view message);

 private:
  std::string painted(std::string_view code, std::string_view text) const;

  std::ostream& out_;
  bool has_colour_;
};

}  // namespace autotune::tuner

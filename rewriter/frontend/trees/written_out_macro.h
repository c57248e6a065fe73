// One use of a macro, as text that gives the same tokens.
//
//   AT(row, i)   ->   in[(row) * WIDTH + (i)]
//
// Macros that stand for one number, name or type stay, and so do those of the system that take no arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/frontend/parse/unit.h"

namespace autotune::rewriter {

struct WrittenOutMacro {
  // Where a token lies in the text. Those inside a macro that stays have no start or no end of their own.
  struct Place {
    clang::SourceLocation token;
    std::optional<std::size_t> begin;
    std::optional<std::size_t> end;
  };

  std::string text;
  std::vector<Place> places;
};

// `name` is the place of the macro's name. Nothing if the macro stays, or if no text would give its tokens again.
std::optional<WrittenOutMacro> write_out_macro(const Unit& unit, clang::SourceLocation name);

// Whether the last token of a text and one that starts so could read as one.
bool would_join(std::string_view before, char first);

}  // namespace autotune::rewriter

// The user's files as bytes, and positions in them.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/diagnostics.h"

namespace autotune::rewriter {

struct Expansion;

struct SourceFile {
  std::filesystem::path path;  // absolute
  std::string name;            // for messages
  std::string text;
  std::shared_ptr<const Expansion> expansion;  // set if this is no file, but the expanded text of a function
};

// The bytes [begin, end) of a file. An empty span is a place to insert at.
struct Span {
  const SourceFile* file = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  explicit operator bool() const { return file != nullptr; }
  std::string_view text() const { return std::string_view(file->text).substr(begin, end - begin); }
  bool contains(const Span& other) const { return file == other.file && begin <= other.begin && other.end <= end; }
  Span start() const { return {file, begin, begin}; }
  Span finish() const { return {file, end, end}; }

  auto operator<=>(const Span&) const = default;
};

struct Line {
  const SourceFile* file = nullptr;
  int number = 0;

  Place place() const { return {file ? file->name : "", number}; }
};

// A function's body as this build compiles it: with the user's macros written out, and without the text that an #if or
// an `if constexpr` drops. Where a piece of it is printed, each macro that no edit has touched is folded back.
struct Expansion {
  struct Macro {
    std::size_t begin = 0;  // in the expanded text
    std::size_t end = 0;
    Span use;
  };

  Span written;  // the body in the user's file
  std::vector<Macro> macros;
  // Its own #define and #undef lines, which go before and after all its statements.
  std::vector<Span> defines;
  std::vector<Span> undefines;
};

// In expanded text, it is the function's first.
inline Line line_of(const Span& span) {
  if (span.file->expansion) return line_of(span.file->expansion->written);
  const std::string_view before = std::string_view(span.file->text).substr(0, span.begin);
  return {span.file, 1 + static_cast<int>(std::ranges::count(before, '\n'))};
}

}  // namespace autotune::rewriter

// The user's files as bytes, and positions in them.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "rewriter/diagnostics.h"

namespace autotune::rewriter {

struct SourceFile {
  std::filesystem::path path;  // absolute
  std::string name;            // for messages
  std::string text;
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

inline Line line_of(const Span& span) {
  const std::string_view before = std::string_view(span.file->text).substr(0, span.begin);
  return {span.file, 1 + static_cast<int>(std::ranges::count(before, '\n'))};
}

}  // namespace autotune::rewriter

#include "tuner/report/text.h"

#include <fmt/format.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace autotune::tuner {
namespace {

// The length of the character at the start of valid UTF-8, if it is one that must not be shown. Otherwise 0.
std::size_t unprintable_length(std::string_view text) {
  const auto starts_between = [&](std::string_view low, std::string_view high) {
    return text.substr(0, low.size()) >= low && text.substr(0, low.size()) <= high;
  };
  if (text.starts_with('\t') || text.starts_with('\n') || text.starts_with("\r\n")) return 0;
  if (static_cast<unsigned char>(text[0]) < ' ' || text[0] == '\x7f') return 1;
  if (starts_between("\xc2\x80", "\xc2\x9f")) return 2;
  return starts_between("\xe2\x80\xaa", "\xe2\x80\xae") || starts_between("\xe2\x81\xa6", "\xe2\x81\xa9") ? 3 : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = llvm::json::isUTF8(text) ? std::string(text) : llvm::json::fixUTF8(text);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::size_t length = unprintable_length(rest);
    result += length > 0 ? "\ufffd" : rest.substr(0, 1);
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string headline(const std::string& log) {
  const std::size_t error = log.find("error");
  const std::size_t start = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return log.substr(start, log.find('\n', start) - start);
}

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string describe(const rewriter::Place& place) {
  const std::string nearby = std::filesystem::path(place.file).lexically_relative(std::filesystem::current_path());
  return fmt::format("{}:{}", nearby.empty() || nearby.starts_with("..") ? place.file : nearby, place.line);
}

}  // namespace autotune::tuner

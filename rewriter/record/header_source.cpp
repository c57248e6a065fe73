#include "rewriter/record/header_source.h"

#include <algorithm>
#include <optional>

#include "rewriter/frontend/code_text.h"
#include "rewriter/tunings.h"

namespace autotune::rewriter {
namespace {

// The header's strings have no other escapes than these.
std::string content_of(std::string_view literal) {
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] != '\\') {
      text += literal[at];
    } else if (const char kind = literal[++at]; kind >= '0' && kind <= '7') {
      std::size_t digits = 0;
      text += static_cast<char>(std::stoi(std::string(literal.substr(at, 3)), &digits, 8));
      at += digits - 1;
    } else {
      text += kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind;
    }
  }
  return text;
}

// Of `description.member = "..." "...";`
std::optional<std::string> member_in(std::string_view header, std::string_view member) {
  const CodeText code(header);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!code[at].starts_with("description") || code[at + 1] != "." || code[at + 2] != member || code[at + 3] != "=")
      continue;
    std::string text;
    for (at += 4; code[at].starts_with('"'); ++at) text += content_of(code[at]);
    return text;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> entry_of_header(std::string_view text) {
  // A licence or a byte-order mark may have been put before it.
  if (text.find("// Written by cuda-autotune, in format 1") == std::string_view::npos) return std::nullopt;
  return member_in(text, "name");
}

std::string arch_of_header(std::string_view text) { return member_in(text, "arch").value_or(""); }

bool header_has_code(std::string_view header, const std::vector<std::string>& pieces) {
  const std::optional<std::string> source = member_in(header, "source");
  if (!source) return true;
  // Each declaration follows a #line, and each macro starts a line.
  const std::string code = plain_code(*source);
  return std::ranges::all_of(pieces, [&](const std::string& piece) {
    return code.find(piece.starts_with('#') ? piece : "\n " + piece) != std::string::npos;
  });
}

}  // namespace autotune::rewriter

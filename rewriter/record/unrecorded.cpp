#include "rewriter/record/unrecorded.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <string>

#include "rewriter/frontend/code_text.h"
#include "rewriter/record/erasing.h"
#include "rewriter/record/launch_calls.h"

namespace autotune::rewriter {
namespace {

constexpr std::string_view kOpening = "// Takes a launch of ";

// A declaration at namespace scope, as positions among the tokens.
struct Declaration {
  std::size_t first = 0;
  std::size_t last = 0;
  std::string_view name;
};

// The first word that is followed by a declarator's bracket or by a value, and is no keyword or attribute.
Declaration declaration_at(const CodeText& code, std::size_t first) {
  Declaration found{first, first};
  if (code[first] == "#") {
    while (!code.starts_line(found.last + 1)) ++found.last;
    return found;
  }
  for (std::size_t& at = found.last; at + 1 < code.size() && code[at] != ";" && code[at] != "}"; ++at) {
    const std::string_view next = code[at + 1];
    if (found.name.empty() && code.is_word(at) && !code[at].starts_with("__") && code[at] != "alignas" &&
        (next == "(" || next == "{" || next == "=" || next == ":" || (next == "[" && code[at + 2] != "[")))
      found.name = code[at];
    const bool is_body = code[at] == "{";
    if (is_body || code[at] == "(" || code[at] == "[" || (code[at] == "<" && code[at - 1] == "template"))
      at = std::min(code.closing_of(at), code.size() - 1);
    if (is_body && code[at + 1] != ";") break;
  }
  return found;
}

// With the comment right above it.
std::size_t begin_with_comment(std::string_view text, const CodeText& code, std::size_t first) {
  const std::size_t limit = first == 0 ? 0 : code.end_of(first - 1);
  std::size_t begin = code.begin_of(first);
  while (begin > limit) {
    const std::size_t line_end = text.rfind('\n', begin - 1);
    const std::size_t above =
        line_end == 0 || line_end == std::string_view::npos ? line_end : text.rfind('\n', line_end - 1);
    if (above == std::string_view::npos || above < limit || above == line_end) break;
    const std::size_t start = text.find_first_not_of(" \t", above + 1);
    if (!text.substr(start).starts_with("//")) break;
    begin = start;
  }
  return begin;
}

// From the one after the kernel's definition to the host function.
std::vector<Declaration> added_declarations(const CodeText& code, const Tuning& tuning) {
  const std::size_t launcher = code.index_at(tuning.begin);
  const std::string kernel = kernel_of_launcher(tuning.launcher);
  std::size_t at = launcher;
  while (at-- > 0) {
    if (code[at] == kernel && code[at + 1] == "(" && code[code.closing_of(at + 1) + 1] == "{") break;
  }
  std::vector<Declaration> all;
  if (at > launcher) return all;
  for (at = code.closing_of(code.closing_of(at + 1) + 1) + 1; at <= launcher; at = all.back().last + 1)
    all.push_back(declaration_at(code, at));
  return all;
}

void erase_prototypes(std::string& text, const std::string& launcher) {
  const std::string old = text;
  const CodeText code(old);
  for (std::size_t name = code.size(); name-- > 0;) {
    if (code[name] != launcher) continue;
    const std::size_t opening = code[name + 1] == "<" ? code.closing_of(name + 1) + 1 : name + 1;
    const std::size_t semicolon = code.closing_of(opening) + 1;
    if (code[opening] != "(" || code[opening + 1] != "dim3" || code[opening + 2] == "(" || code[semicolon] != ";")
      continue;
    // It follows the kernel's own declaration, or an #ifdef.
    std::size_t first = name;
    while (first > 0 && code[first - 1] != ";" && code[first - 1] != "__CUDACC__") --first;
    const bool is_wrapped = code[first - 1] == "__CUDACC__" && code[semicolon + 2] == "endif";
    const std::size_t begin = old.find_last_not_of(" \t\r\n", code.begin_of(is_wrapped ? first - 3 : first) - 1) + 1;
    text.erase(begin, code.end_of(is_wrapped ? semicolon + 2 : semicolon) - begin);
  }
}

}  // namespace

std::vector<Tuning> launchers_in(const std::filesystem::path& file, std::string_view text) {
  std::vector<Tuning> tunings;
  if (text.find(kOpening) == std::string_view::npos) return tunings;
  const CodeText code(text);
  for (const TextToken& token : tokens_in(text)) {
    const std::size_t stop = token.text.find(". Runs the");
    if (!token.text.starts_with(kOpening) || stop == std::string_view::npos) continue;
    const std::size_t begin = token.text.data() - text.data();
    const std::string entry(token.text.substr(kOpening.size(), stop - kOpening.size()));
    const std::string_view launcher = declaration_at(code, code.index_at(begin)).name;
    if (launcher != entry && kernel_of_launcher(launcher) == entry) {
      tunings.push_back({.file = file,
                         .line = line_at(text, begin),
                         .begin = begin,
                         .end = begin,
                         .has_record = false,
                         .entry = entry,
                         .launcher = std::string(launcher)});
    }
  }
  return tunings;
}

void erase_unrecorded(Texts& texts, const Tuning& tuning) {
  const std::string old = texts.at(tuning.file);
  const CodeText code(old);
  const std::vector<Declaration> added = added_declarations(code, tuning);
  if (added.empty() || added.back().name != tuning.launcher) {
    throw InputError(fmt::format("{}:{}: {} does not follow the kernel that it launches, so take it out by hand",
                                 tuning.file.string(), tuning.line, tuning.launcher));
  }
  // Each goes if the code that has gone named it, and no other does. Another diff may share a helper.
  std::set<std::string_view> named{tuning.launcher};
  std::string& text = texts.at(tuning.file);
  for (const Declaration& each : std::views::reverse(added)) {
    if (!named.contains(each.name)) continue;
    const std::size_t begin = begin_with_comment(old, code, each.first);
    const std::size_t end = code.end_of(each.last);
    const auto is_used_in = [&](const auto& file) {
      return std::ranges::any_of(offsets_of_name(file.second, each.name), [&](std::size_t at) {
        const auto is_namesake = [&](const Declaration& other) {
          return other.name == each.name && code.begin_of(other.first) <= at &&
                 at < std::min(code.end_of(other.last), end);
        };
        return file.first != tuning.file || std::ranges::none_of(added, is_namesake);
      });
    };
    if (each.name != tuning.launcher && std::ranges::any_of(texts, is_used_in)) continue;
    for (std::size_t at = each.first; at <= each.last; ++at) named.insert(code[at]);
    erase_paragraph(text, begin, end);
  }
  for (auto& [path, each] : texts) erase_prototypes(each, tuning.launcher);
}

}  // namespace autotune::rewriter

#include "rewriter/constants.h"

#include <algorithm>
#include <regex>
#include <set>

#include "rewriter/frontend/code_text.h"

namespace autotune::rewriter {
namespace {

class Finder {
 public:
  Finder(const std::filesystem::path& file, const std::string& text, std::vector<Constant>& found)
      : file_(file), text_(text), code_(text), found_(found) {}

  void find() && {
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (code_[at] == "#" && code_.starts_line(at)) {
        at = read_directive(at);
      } else if (code_[at] == "template" && code_[at + 1] == "<") {
        at = read_list(at + 2, code_.closing_of(at + 1));
      } else if (code_[at] == "enum") {
        read_enumerators(at);
      } else if (is_any(at, {"(", "{"})) {
        open_.push_back(code_[at]);
      } else if (is_any(at, {")", "}"}) && !open_.empty()) {
        open_.pop_back();
      } else if (is_any(at, {"constexpr", "const"}) && (open_.empty() || open_.back() == "{")) {
        at = read_list(at + 1, code_.size());
      }
    }
  }

 private:
  // These give the last token that they have dealt with.
  std::size_t read_directive(std::size_t hash) {
    std::size_t end = hash + 1;
    while (!code_.starts_line(end)) ++end;
    const bool has_parameters = code_[hash + 3] == "(" && code_.end_of(hash + 2) == code_.begin_of(hash + 3);
    if (code_[hash + 1] == "define" && end > hash + 3 && !has_parameters) add(hash + 2, hash + 3, end);
    return end - 1;
  }

  // `int a = 1, b{2}`, up to `end` or to what shows that it is no such list, as a function's parameters do.
  std::size_t read_list(std::size_t first, std::size_t end) {
    std::size_t at = first;
    for (; at < end && !is_any(at, {";", "(", "{", "}", "[", "#", "*", "&", "="}); ++at) {
      // `const` may also follow a method's parameters.
      const bool is_named = code_.is_word(at) && (at > first || code_[first - 2] != ")");
      if (is_named && code_[at + 1] == "=") {
        const std::size_t name = at;
        for (at += 2; at < end && !is_any(at, {",", ";", "}"}); ++at)
          if (is_any(at, {"(", "[", "{"})) at = code_.closing_of(at);
        add(name, name + 2, at);
        if (code_[at] != ",") break;
      } else if (is_named && ((code_[at + 1] == "{" && code_[at + 3] == "}") || has_number_in_parentheses(at))) {
        add(at, at + 2, at + 3);
        at += 3;
      }
    }
    return at - 1;
  }

  // With a name there, it may declare a function.
  bool has_number_in_parentheses(std::size_t name) const {
    return code_[name + 1] == "(" && code_[name + 3] == ")" && code_[name + 2].find_first_of("0123456789") == 0;
  }

  void read_enumerators(std::size_t at) {
    while (at < code_.size() && !is_any(at, {"{", ";", "(", ")", "="})) ++at;
    if (code_[at] == "{") read_list(at + 1, code_.closing_of(at));
  }

  bool is_any(std::size_t at, std::initializer_list<std::string_view> tokens) const {
    return std::ranges::count(tokens, code_[at]) > 0;
  }

  void add(std::size_t name, std::size_t first, std::size_t end) {
    if (first >= end || end > code_.size()) return;
    const std::size_t begin = code_.begin_of(first);
    found_.push_back({std::string(code_[name]), file_, line_at(text_, code_.begin_of(name)), begin,
                      text_.substr(begin, code_.end_of(end - 1) - begin)});
  }

  const std::filesystem::path& file_;
  const std::string& text_;
  CodeText code_;
  std::vector<Constant>& found_;
  std::vector<std::string_view> open_;  // brackets. A constant in parentheses is a function's parameter
};

// In `dim3 grid((n + TILE - 1) / TILE)` what is divided is the problem's size.
void add_shaping_names(const std::string& text, std::set<std::string>& names) {
  static const std::set<std::string_view> kSigns{"__shared__", "dim3", "unroll", "__launch_bounds__", "<<"};
  const CodeText code(text);
  bool is_shaping = false;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code.starts_line(at) || code[at] == ";" || code[at] == ">>") is_shaping = false;
    is_shaping |= kSigns.contains(code[at]) && (code[at] != "<<" || code[at + 1] == "<");
    if (is_shaping && code.is_word(at) && code[at + 1] != "/" && code[at + 1] != "+") names.emplace(code[at]);
  }
}

}  // namespace

std::vector<Constant> find_constants(const Texts& texts) {
  std::vector<Constant> found;
  for (const auto& [file, text] : texts) Finder(file, text, found).find();
  return found;
}

std::vector<Constant> constants_worth_searching(const Texts& texts, const std::string& code) {
  static const std::regex kSmall("[2-9]|[1-9][0-9]|[1-5][0-9][0-9]");
  std::set<std::string> shaping;
  for (const auto& [file, text] : texts) add_shaping_names(text, shaping);
  std::set<std::string_view> named;
  for (const TextToken& token : tokens_in(code)) named.insert(token.text);
  std::vector<Constant> constants = find_constants(texts);
  std::erase_if(constants, [&](const Constant& each) {
    return !std::regex_match(each.value, kSmall) || !named.contains(each.name) || shaping.erase(each.name) == 0;
  });
  return constants;
}

}  // namespace autotune::rewriter

// Names, types and the layout of the text.
#include <algorithm>
#include <cctype>
#include <sstream>

#include "tests/fuzz/grammar/grammar.h"

namespace autotune::fuzz {

Text fill(const Text& pattern, const std::vector<Text>& parts) {
  Text text;
  for (std::size_t at = 0; at < pattern.size(); ++at)
    text += pattern[at] == '$' ? parts.at(pattern[++at] - '0') : Text(1, pattern[at]);
  return text;
}

Text number(int value) { return std::to_string(value); }

bool is_letter(char each) { return std::isalnum(static_cast<unsigned char>(each)) || each == '_'; }

bool mentions(const Text& code, const Text& name) {
  const auto is_in_word = [&](std::size_t at) { return at < code.size() && is_letter(code[at]); };
  for (std::size_t at = code.find(name); at != Text::npos; at = code.find(name, at + 1))
    if (!is_in_word(at - 1) && !is_in_word(at + name.size())) return true;
  return false;
}

Text joined(const std::vector<Text>& parts, const Text& separator) {
  Text text;
  for (const Text& part : parts) text += (text.empty() ? "" : separator) + part;
  return text;
}

Text loop_mark(const Text& counter) { return "`" + counter + "`"; }

Extent fixed(const Size& size, const Text& own) { return {Extent::kFixed, size.least, size.text, own}; }

Extent fixed(int size) { return {Extent::kFixed, size, number(size)}; }

Term counter_below(const Text& name, const Size& size) { return {name, size.most, size.text}; }

Text Grammar::fresh(const Text& stem) {
  // Names that rewrites like to introduce.
  Text name = usually(stem, {"lane", "step", "steps", "part", "ahead", "owner", "left", "cx", "cy", "has_work",
                             "active", "tile_depth", "original_grid", "block_dim_x", "in0_tile", "out0_sum"});
  for (int suffix = 1; !names_.insert(name).second; ++suffix) name = stem + number(suffix);
  return name;
}

Text Grammar::define(const Text& name, const Text& definition) {
  if (names_.insert(name).second) definitions_ += fill(definition, {name}) + "\n";
  return name;
}

Text Grammar::constant(int value) {
  Text digits = number(value);
  switch (random_.below(6)) {
    case 0: return define("SIZE_" + digits, "#define $0 " + digits);
    case 1: return define("kSize" + digits, "constexpr int $0 = " + digits + ";");
    default: return digits;
  }
}

Type Grammar::any_type() {
  if (random_.percent(75)) return main_type_;
  const Type type = random_.pick<Type>({{"float", {4, true}},
                                        {"double", {8, true}},
                                        {"unsigned", {4, false}},
                                        {"int", {4, false}},
                                        {"short", {2, false}},
                                        {"unsigned char", {1, false}}});
  return varies() ? configured_type("extra", type, rival_of(type)) : type;
}

Type Grammar::arithmetic_type() {
  const Type type = any_type();
  return type.is_real() || is_odd() ? type : Type{"unsigned", {4, false}};
}

Text Grammar::index_type() { return usually(index_type_, {"int", "unsigned", "size_t", "long long"}); }

Text Grammar::braced(const Text& header, const Text& body) {
  const bool is_simple = std::ranges::count(body, '\n') == 1 && std::ranges::count(body, ';') == 1 &&
                         !body.starts_with("if") && !body.starts_with('`');
  if (is_simple && random_.percent(60)) return header + any({" ", " ", "\n    "}) + body;
  return header + usually(" {\n", {"\n{\n", " {  // a comment\n"}) + body + "}\n";
}

Text Grammar::finish(const Text& source) {
  const Text line_end = random_.percent(5) ? "\r\n" : "\n";
  std::istringstream lines(source);
  Text text;
  long depth = 0;
  int line_number = 0;
  for (Text line; std::getline(lines, line);) {
    ++line_number;
    for (std::size_t mark = 0; (mark = line.find('`')) != Text::npos;) {
      const std::size_t length = line.find('`', mark + 1) - mark;
      kernel_.loops.push_back(line.substr(mark + 1, length - 1) + "@" + number(line_number));
      line.erase(mark, length + 1);
    }
    text += Text(2 * (depth - line.starts_with('}')), ' ') + line + line_end;
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
  }
  return text;
}

}  // namespace autotune::fuzz

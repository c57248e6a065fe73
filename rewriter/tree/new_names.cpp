#include "rewriter/tree/new_names.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace autotune::rewriter {
namespace {

std::size_t find_word(std::string_view text, std::string_view word, std::size_t from) {
  for (std::size_t at = text.find(word, from); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_word_letter(text[at - 1])) && (end == text.size() || !is_word_letter(text[end]))) return at;
  }
  return std::string_view::npos;
}

// The names in the kernel include every macro.
bool may_be_macro(const ParsedKernel& kernel, const std::string& name) {
  const Function& function = *kernel.function;
  const auto is_named = [&](const VariablePtr& variable) { return variable && variable->name == name; };
  return kernel.names_in_kernel.contains(name) && !has_word(kernel.definition.template_arguments, name) &&
         std::ranges::none_of(function.parameters, is_named) &&
         !find_node(function.body, [&](const Node& node) { return is_named(node.variable); });
}

}  // namespace

bool is_word_letter(char letter) { return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0; }

bool has_word(std::string_view text, std::string_view word) {
  return find_word(text, word, 0) != std::string_view::npos;
}

std::string with_word_replaced(std::string text, std::string_view word, std::string_view other) {
  for (std::size_t at = 0; (at = find_word(text, word, at)) != std::string_view::npos; at += other.size())
    text.replace(at, word.size(), other);
  return text;
}

std::string scope_of(const ParsedKernel& kernel) {
  std::string scope = "::";
  for (const Definition::Namespace& space : kernel.definition.namespaces)
    scope += space.name.empty() ? "" : space.name + "::";
  return scope;
}

std::string name_beside_kernel(const ParsedKernel& kernel, std::string wish, std::string_view taken) {
  while (may_be_macro(kernel, wish) || has_word(taken, wish)) wish += '_';
  return wish;
}

std::string clear_of_macros(const ParsedKernel& kernel, std::string text) {
  std::set<std::string> declared;
  for (std::size_t at = 0; (at = text.find('@', at)) != std::string::npos;) {
    const auto name = text.erase(text.begin() + static_cast<std::ptrdiff_t>(at));
    declared.emplace(name, std::find_if_not(name, text.end(), is_word_letter));
  }
  for (const std::string& name : declared) text = with_word_replaced(text, name, name_beside_kernel(kernel, name));
  return text;
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/arguments.h"

#include <fmt/format.h>

#include <charconv>

#include "rewriter/analysis/array_uses.h"

namespace autotune::rewriter {

int number_argument(const Step& step, std::size_t position, int least, int most) {
  const std::string& word = step.arguments.at(position);
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size() || number < least || number > most)
    throw InputError(
        fmt::format("in '{}', '{}' should be a number from {} to {}", to_string({step}), word, least, most));
  return number;
}

std::string array_name(const Variant& variant, const Variable& array) {
  for (const NodePtr& other : array_declarators(variant.kernel->function->body, array.storage)) {
    if (other->variable.get() != &array && other->variable->name == array.name)
      return fmt::format("{}@{}", array.name, array.line.number);
  }
  return array.name;
}

NodePtr array_argument(const Step& step, const Variant& variant, Storage storage) {
  std::vector<std::string> names;
  for (const NodePtr& declarator : array_declarators(variant.body, storage)) {
    names.push_back(array_name(variant, *declarator->variable));
    if (names.back() == step.arguments[0]) return declarator;
  }
  const char* sort = storage == Storage::kShared ? "shared" : "local";
  throw InputError(fmt::format("in '{}', the kernel declares no {} array '{}'{}{}", to_string({step}), sort,
                               step.arguments[0], names.empty() ? "" : ". It has: ", fmt::join(names, ", ")));
}

}  // namespace autotune::rewriter

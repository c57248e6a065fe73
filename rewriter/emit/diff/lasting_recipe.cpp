#include "rewriter/emit/diff/lasting_recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <regex>
#include <set>
#include <vector>

#include "rewriter/normalize/loops.h"
#include "rewriter/tree/node.h"

namespace autotune::rewriter {
namespace {

// A step may have renamed a counter, so a name that the source lacks counts among all loops.
std::vector<int> lines_named(const ParsedKernel& kernel, const std::string& name) {
  std::set<int> loops;
  std::set<int> own_loops;
  std::set<int> variables;
  std::set<const Function*> seen;
  const std::function<void(const Function&)> read = [&](const Function& function) {
    if (!seen.insert(&function).second) return;
    visit(function.body, [&](const NodePtr& node) {
      if (node->callee) read(*node->callee);
      if (node->variable && node->variable->name == name) variables.insert(node->variable->line.number);
      if (!node->is_loop()) return;
      loops.insert(node->line.number);
      if (name_of_loop(node).starts_with(name + '@')) own_loops.insert(node->line.number);
    });
  };
  read(*kernel.function);
  if (kernel.expanded) read(*kernel.expanded->function);
  const std::set<int>& lines = !own_loops.empty() ? own_loops : !variables.empty() ? variables : loops;
  return {lines.begin(), lines.end()};
}

std::string with_numbers(std::string text, char sign,
                         const std::function<std::string(const std::string&, int)>& change) {
  const std::regex target(fmt::format(R"(([^\s(,@#]+){}(\d{{1,9}}))", sign));
  std::string result;
  for (std::smatch match; std::regex_search(text, match, target); text = match.suffix())
    result += match.prefix().str() + change(match[1], std::stoi(match[2]));
  return result + text;
}

}  // namespace

std::string lasting_recipe(const ParsedKernel& kernel, const Recipe& recipe) {
  return with_numbers(to_string(recipe), '@', [&](const std::string& name, int line) {
    const std::vector<int> lines = lines_named(kernel, name);
    const auto own = std::ranges::find(lines, line);
    return own == lines.end() ? fmt::format("{}@{}", name, line) : fmt::format("{}#{}", name, own - lines.begin() + 1);
  });
}

Recipe present_recipe(const ParsedKernel& kernel, const std::string& lasting) {
  return parse_recipe(with_numbers(lasting, '#', [&](const std::string& name, int position) {
    const std::vector<int> lines = lines_named(kernel, name);
    if (position < 1 || position > std::ssize(lines))
      throw InputError(
          fmt::format("the kernel no longer has the loop or the array that it calls {}#{}", name, position));
    return fmt::format("{}@{}", name, lines[position - 1]);
  }));
}

}  // namespace autotune::rewriter

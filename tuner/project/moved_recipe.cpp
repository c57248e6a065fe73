#include "tuner/project/moved_recipe.h"

#include <algorithm>
#include <sstream>
#include <string>

namespace autotune::tuner {
namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// A guarded diff copies a kernel, so a line can be there twice. The true one has more of its old neighbours.
std::size_t moved_index(const Lines& before, std::size_t index, const Lines& after) {
  std::size_t best = index;
  std::ptrdiff_t most_shared = 0;
  const auto old = before.begin() + static_cast<std::ptrdiff_t>(index);
  for (auto now = after.begin(); (now = std::find(now, after.end(), *old)) != after.end(); ++now) {
    const auto below = std::mismatch(old, before.end(), now, after.end()).first;
    const auto above =
        std::mismatch(std::reverse_iterator(old), before.rend(), std::reverse_iterator(now), after.rend()).first;
    if (const std::ptrdiff_t shared = below - above.base(); shared > most_shared) {
      most_shared = shared;
      best = now - after.begin();
    }
  }
  return best;
}

std::size_t moved_line(const std::string& name, std::size_t line, const std::vector<rewriter::FileChange>& files) {
  // A loop without a counter is called `loop`, and a counter can stand on a later line.
  for (const std::string& word : {name, std::string()}) {
    for (const rewriter::FileChange& file : files) {
      const Lines before = lines_of(file.before);
      if (line - 1 < before.size() && before[line - 1].find(word) != std::string::npos)
        return moved_index(before, line - 1, lines_of(file.after)) + 1;
    }
  }
  return line;
}

}  // namespace

rewriter::Recipe moved_recipe(rewriter::Recipe recipe, const std::vector<rewriter::FileChange>& files) {
  for (rewriter::Step& step : recipe) {
    for (std::string& argument : step.arguments) {
      const std::size_t at = argument.find('@');
      if (at == std::string::npos) continue;
      const std::string name = argument.substr(0, at);
      argument = name + '@' + std::to_string(moved_line(name, std::strtoul(&argument[at + 1], nullptr, 10), files));
    }
  }
  return recipe;
}

}  // namespace autotune::tuner

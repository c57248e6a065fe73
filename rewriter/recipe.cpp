#include "rewriter/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "rewriter/limits.h"
#include "rewriter/strategy/order.h"

namespace autotune::rewriter {
namespace {

constexpr std::string_view kOriginal = "original";

Step parse_step(std::string_view text) {
  const std::size_t open = text.find('(');
  Step step{.rewrite = std::string(text.substr(0, open))};
  if (open == std::string_view::npos || !text.ends_with(')'))
    throw InputError(fmt::format("'{}' is not a step. A step looks like pad(tile,1)", text));
  const std::vector<std::string> names = rewrite_names();
  if (std::ranges::count(names, step.rewrite) == 0)
    throw InputError(
        fmt::format("there is no rewrite named '{}'. The rewrites are: {}", step.rewrite, fmt::join(names, ", ")));
  for (std::size_t begin = open + 1; begin < text.size(); begin += step.arguments.back().size() + 1) {
    step.arguments.emplace_back(text.substr(begin, text.find_first_of(",)", begin) - begin));
    if (step.arguments.back().empty()) throw InputError(fmt::format("'{}' lacks an argument", text));
  }
  return step;
}

}  // namespace

std::vector<std::string> rewrite_names() {
  std::vector<std::string> names;
  for (const Rewrite* rewrite : all_rewrites()) names.emplace_back(rewrite->name);
  return names;
}

std::set<std::string> reordering_rewrites() {
  std::set<std::string> names;
  for (const Rewrite* rewrite : all_rewrites())
    if (rewrite->may_reorder) names.emplace(rewrite->name);
  return names;
}

Recipe in_order(Recipe recipe) {
  const auto position = [](const Step& step) {
    return std::ranges::find(all_rewrites(), step.rewrite, &Rewrite::name);
  };
  std::ranges::sort(recipe, {}, [&](const Step& step) { return std::pair(position(step), step); });
  return recipe;
}

std::string to_string(const Recipe& recipe) {
  std::vector<std::string> steps;
  for (const Step& step : recipe) steps.push_back(fmt::format("{}({})", step.rewrite, fmt::join(step.arguments, ",")));
  return steps.empty() ? std::string(kOriginal) : fmt::format("{}", fmt::join(steps, " "));
}

Recipe parse_recipe(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, [](unsigned char letter) { return std::isspace(letter) != 0; });
  if (rest == kOriginal) return {};
  if (rest.empty()) throw InputError("the recipe is empty. A recipe looks like 'transpose(a) pad(b,4)'");
  Recipe recipe;
  for (std::size_t begin = 0; begin < rest.size();) {
    const std::size_t end = std::min(rest.find(')', begin), rest.size() - 1) + 1;
    const Step step = parse_step(std::string_view(rest).substr(begin, end - begin));
    if (has_step_like(recipe, step))
      throw InputError(fmt::format("the recipe has two {} steps for '{}'", step.rewrite, step.arguments[0]));
    if (recipe.size() == kMostSteps)
      throw OverLimit(fmt::format("the recipe has more than {} steps, which is the limit", kMostSteps));
    recipe.push_back(step);
    begin = end;
  }
  return in_order(recipe);
}

bool has_step_like(const Recipe& recipe, const Step& step) {
  const auto rewrite = std::ranges::find(all_rewrites(), step.rewrite, &Rewrite::name);
  const bool has_target = rewrite == all_rewrites().end() || (*rewrite)->has_target;
  return std::ranges::any_of(recipe, [&](const Step& other) {
    return other.rewrite == step.rewrite && (!has_target || other.arguments.at(0) == step.arguments.at(0));
  });
}

}  // namespace autotune::rewriter

#include <algorithm>

#include "rewriter/analysis/hardware.h"
#include "rewriter/boundary.h"
#include "rewriter/recipe.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/strategy/order.h"

namespace autotune::rewriter {

std::ptrdiff_t steps_beyond_conditions(const Recipe& recipe) {
  return std::ranges::count_if(
      recipe, [](const Step& step) { return step.rewrite != kSpecialize.name && step.rewrite != kRestrict.name; });
}

bool may_reorder(const Recipe& recipe) {
  return std::ranges::any_of(recipe, [](const Step& step) { return rewrite_of(step).may_reorder; });
}

bool bounds_registers(const Recipe& recipe) {
  return std::ranges::count(recipe, kLaunchBounds.name, &Step::rewrite) > 0;
}

Recipe without_register_bounds(Recipe recipe) {
  std::erase_if(recipe, [](const Step& step) {
    return step.rewrite == kLaunchBounds.name || (step.rewrite == kSpecialize.name && step.arguments[0] == "block");
  });
  return recipe;
}

std::vector<Recipe> with_other_fusions(const Recipe& recipe) {
  std::vector<Recipe> recipes;
  for (const char* product : {"second", "first"}) {
    Recipe other = recipe;
    std::erase_if(other, [](const Step& step) { return step.rewrite == kRoundProduct.name; });
    other.push_back({std::string(kRoundProduct.name), {product}});
    recipes.push_back(in_order(other));
  }
  return recipes;
}

bool suits_only_few_threads(const Recipe& recipe, const LaunchShape& tuned_on) {
  const auto has = [&](const Rewrite& rewrite) { return std::ranges::count(recipe, rewrite.name, &Step::rewrite) > 0; };
  return tuned_on.grid.volume() * tuned_on.block.volume() < kResidentThreads / 2 &&
         (has(kSpreadLanes) || has(kPartialSums) || (has(kPrefetch) && has(kLaunchBounds)));
}

bool suits_header(const Recipe& recipe) {
  const bool has_fixed_block = has_step_like(recipe, {std::string(kSpecialize.name), {"block"}});
  return std::ranges::none_of(recipe, [&](const Step& step) {
    return ((step.rewrite == kBlockShape.name || step.rewrite == kSpreadSums.name) && !has_fixed_block) ||
           (step.rewrite == kConstant.name && step.arguments.back() == "global") || step.rewrite == kAlign.name ||
           step.rewrite == kRestrict.name || step.rewrite == kDivide.name;
  });
}

std::string rewrite_that_frees_stack() { return std::string(kRegisters.name); }

}  // namespace autotune::rewriter

#include "rewriter/recipe.h"

#include "rewriter/diagnostics.h"
#include "tests/parsers/fuzzer.h"

void autotune::testing::fuzz(const std::string& input) {
  rewriter::Recipe recipe;
  try {
    recipe = rewriter::parse_recipe(input);
  } catch (const rewriter::InputError&) {
    return;
  }
  require(rewriter::parse_recipe(rewriter::to_string(recipe)) == recipe, "a recipe is read back as it was printed");
}

// The name of a variant: its steps, such as `transpose(a) pad(b,4)`.
#pragma once

#include <compare>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace autotune::rewriter {

struct Step {
  std::string rewrite;
  std::vector<std::string> arguments;  // the first names the target

  auto operator<=>(const Step&) const = default;
};

// Steps in the order in which they apply. The empty recipe is the original kernel.
using Recipe = std::vector<Step>;

// The rewrites' names, in the order in which their steps apply.
std::vector<std::string> rewrite_names();

// Of those, the ones that may add or multiply floats in another order.
std::set<std::string> reordering_rewrites();

// Puts the steps in their order, so that one variant has one name.
Recipe in_order(Recipe recipe);

// Whether the recipe has a step of the same rewrite for the same target.
bool has_step_like(const Recipe& recipe, const Step& step);

// The empty recipe is written as "original".
std::string to_string(const Recipe& recipe);

// Reads what to_string() writes, with the steps in any order. Throws InputError.
Recipe parse_recipe(std::string_view text);

// What the tuner may ask of a recipe, so that it need not know the rewrites.

// Fixing a launch's figures is only a condition of other steps.
std::ptrdiff_t steps_beyond_conditions(const Recipe& recipe);

// Whether it has a step of reordering_rewrites().
bool may_reorder(const Recipe& recipe);

bool bounds_registers(const Recipe& recipe);
// Also without the steps that such bounds need.
Recipe without_register_bounds(Recipe recipe);

// For a recipe whose floats come out otherwise than the original's: those that might mend that. They may not apply.
std::vector<Recipe> with_other_fusions(const Recipe& recipe);

// False if it needs what only a diff can do: take one of the user's tables out of constant memory, or have a host
// function work on the arguments.
bool suits_header(const Recipe& recipe);

// The one that sets DeviceCode::freed_stack_bytes.
std::string rewrite_that_frees_stack();

}  // namespace autotune::rewriter

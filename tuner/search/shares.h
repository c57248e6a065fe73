// What each step of a recipe adds: the steps are put in one by one, in their order, and each result is screened.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tuner/search/laboratory.h"

namespace autotune::tuner {

struct StepShare {
  rewriter::Step step;
  // Over the steps before it. Nothing if the recipe does not run up to this step; the next one's gain then includes it.
  std::optional<double> gain;
  // Of the whole gain's logarithm, so that the shares add up to 1. It is negative for a step that pays only later.
  std::optional<double> share;
};

// `known` starts with the original, and holds the recipe. All have been timed.
std::vector<StepShare> measure_shares(Laboratory& laboratory, const rewriter::Recipe& recipe,
                                      const std::vector<Variant>& known, std::size_t jobs);

}  // namespace autotune::tuner

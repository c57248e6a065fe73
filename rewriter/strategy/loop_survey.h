// What the proposers for loops ask about them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rewriter/model/sampling.h"
#include "rewriter/strategy/survey.h"

namespace autotune::rewriter {

// Whether a step has written the loop or one around it, for one side of a check.
bool is_from_step(const Analysis& analysis, const Loop& loop);

// Only timing then tells whether a step for long loops pays.
bool has_unknown_length(const Loop& loop);

// Of one run, in a warp that gets there.
double trips_of(Sampler& sampler, int number, const Loop& loop);

// Whether each thread walks along a row of its own, which the lanes of a warp could do together.
bool walks_rows(const Survey& survey, const Loop& loop);

// The steps for each nest's outermost loop that has about `trips` iterations or more, and allows them. Short nests are
// left out. The steps are tried with a fixed block, and the last of them names the loop.
Recipe steps_for_nests(Survey& survey, double trips, const std::function<Recipe(const Loop&)>& steps_for);

// The second only where a store may keep the compiler from loading ahead.
void propose_with_and_without_restrict(Survey& survey, Recipe steps, const std::string& reason);

}  // namespace autotune::rewriter

// The order in which steps apply, and the driver that applies them.
#pragma once

#include <functional>
#include <vector>

#include "rewriter/rewrites/rewrite.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {

// In the order in which their steps apply.
const std::vector<const Rewrite*>& all_rewrites();

// Throws MalformedStep unless the step names a rewrite, and has as many arguments as that takes.
const Rewrite& rewrite_of(const Step& step);

// Gets the steps that have just been applied, and their result.
using StepObserver = std::function<void(const Recipe& steps, const Variant& variant)>;

// On the kernel as it is written, or on its expanded form if a step needs that. Throws Refused or InputError.
Variant apply_recipe(const ParsedKernel& kernel, const Recipe& recipe, const StepObserver& observer = {});

// The same on the expanded form wherever possible, for those who look for the next step.
Variant fullest_view(const ParsedKernel& kernel, const Recipe& recipe);

struct TwinVariant {
  Variant variant;
  Variables dependent;  // parameters and symbols
  bool corrects_atomics = false;
};

// For a recipe that reorders. See rewrites/arithmetic/precise.h.
TwinVariant precise_twin(const ParsedKernel& kernel, const Recipe& recipe);

}  // namespace autotune::rewriter

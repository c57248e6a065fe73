#include "rewriter/rewrites/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/print/printer.h"
#include "rewriter/rewrites/function_copy.h"

namespace autotune::rewriter {

const std::vector<const Rewrite*>& all_rewrites() {
  static const std::vector<const Rewrite*> rewrites{
      // Later steps build on the constants.
      &kSpecialize,
      &kRemap,
      &kBlockShape,
      // Its checks are about one thread of the original.
      &kAccumulate,
      // Staged blocks are merged like any that the user tiled.
      &kStage,
      // Merging makes the loops over copies that every later step must see.
      &kMerge,
      // These two need the threads that really run.
      &kConstant,
      &kLocalToShared,
      // Padding goes on whichever dimension ends up last.
      &kTranspose,
      &kSwizzle,
      &kSkew,
      &kPad,
      &kRegisters,
      // The width of an access is settled last, when its address is final.
      &kVectorize,
      &kScalarize,
      // Hints to the compiler, about the code as it ends up.
      &kUnrollLoop,
      &kLaunchBounds,
  };
  return rewrites;
}

Variant apply_recipe(const ParsedKernel& kernel, const Recipe& recipe) {
  Variant variant(kernel);
  const Recipe ordered = in_order(recipe);
  Recipe together;
  for (const Step& step : ordered) {
    const auto found = std::ranges::find(all_rewrites(), step.rewrite, &Rewrite::name);
    if (found == all_rewrites().end()) throw InputError(fmt::format("there is no rewrite named '{}'", step.rewrite));
    const Rewrite& rewrite = **found;
    if (step.arguments.size() < rewrite.fewest_arguments || step.arguments.size() > rewrite.most_arguments)
      throw InputError(fmt::format("'{}' should have the form {}", to_string({step}), rewrite.usage));
    if (rewrite.apply_together) {
      together.push_back(step);
      if (&step != &ordered.back() && (&step + 1)->rewrite == step.rewrite) continue;
    }
    try {
      rewrite.apply_together ? rewrite.apply_together(std::exchange(together, {}), variant)
                             : rewrite.apply(step, variant);
      drop_unused_copies(variant);
      // Printing finds what lies inside a macro, and the step that touched it should take the blame.
      print_body(variant);
    } catch (const Refused& refused) {
      Refusal refusal = refused.refusal();
      refusal.rewrite = step.rewrite;
      if (refusal.place.line == 0) refusal.place = kernel.info.place;
      throw Refused(refusal);
    }
  }
  return variant;
}

}  // namespace autotune::rewriter

#include "rewriter/rewrites/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rewriter/analysis/array_flow.h"
#include "rewriter/print/printer.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/at_least.h"
#include "rewriter/rewrites/function_copy.h"
#include "rewriter/rewrites/positions.h"

namespace autotune::rewriter {

const std::vector<const Rewrite*>& all_rewrites() {
  static const std::vector<const Rewrite*> rewrites{
      // Later steps build on the constants.
      &kSpecialize,
      &kSplit,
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
      // These rearrange loops whose statements are final.
      &kDoubleBuffer,
      &kFullTiles,
      // Hints to the compiler, about the code as it ends up.
      &kUnrollLoop,
      &kLaunchBounds,
      // It changes only the host function.
      &kAtLeast,
  };
  return rewrites;
}

namespace {

// A flat array's layout is a function of its offsets, which merged blocks then each apply to their own copy.
bool goes_before_merging(const Step& step, const Variant& variant) {
  if (std::ranges::count(std::array{&kTranspose, &kSwizzle, &kSkew, &kPad}, step.rewrite, &Rewrite::name) == 0)
    return false;
  return std::ranges::any_of(shared_arrays(variant.body), [&](const VariablePtr& array) {
    return rank(*array->type) == 1 && !step.arguments.empty() && array_name(variant, *array) == step.arguments[0];
  });
}

void apply_steps(const Recipe& steps, Variant& variant) {
  const std::string& name = steps[0].rewrite;
  const auto found = std::ranges::find(all_rewrites(), name, &Rewrite::name);
  if (found == all_rewrites().end()) throw InputError(fmt::format("there is no rewrite named '{}'", name));
  const Rewrite& rewrite = **found;
  for (const Step& step : steps) {
    if (step.arguments.size() < rewrite.fewest_arguments || step.arguments.size() > rewrite.most_arguments)
      reject_form(step, rewrite.usage);
  }
  try {
    const Reliance earlier = std::exchange(variant.reliance, Reliance::kAll);
    rewrite.apply_together ? rewrite.apply_together(steps, variant) : rewrite.apply(steps[0], variant);
    // A function that was written for this build is no mere hint or extent.
    variant.reliance = variant.functions.empty() ? std::max(earlier, variant.reliance) : Reliance::kAll;
    drop_unused_copies(variant);
    // Printing finds what lies inside a macro, and the step that touched it should take the blame.
    print_body(variant);
  } catch (const Refused& refused) {
    Refusal refusal = refused.refusal();
    refusal.rewrite = name;
    if (refusal.place.line == 0) refusal.place = variant.kernel->info.place;
    throw Refused(refusal);
  }
}

Recipe take(Recipe& steps, const std::function<bool(const Step&)>& matches) {
  Recipe taken;
  std::ranges::copy_if(steps, std::back_inserter(taken), matches);
  std::erase_if(steps, matches);
  return taken;
}

}  // namespace

Variant apply_recipe(const ParsedKernel& kernel, const Recipe& recipe) {
  Variant variant(kernel);
  for (Recipe left = in_order(recipe); !left.empty();) {
    const Step next = left.front();
    if (next.rewrite != kMerge.name) {
      left.erase(left.begin());
      apply_steps({next}, variant);
      continue;
    }
    const Recipe merges = take(left, [](const Step& step) { return step.rewrite == kMerge.name; });
    const auto is_of_blocks = [](const Step& step) {
      return !step.arguments.empty() && step.arguments[0].starts_with("block.");
    };
    const bool merges_blocks = std::ranges::any_of(merges, is_of_blocks);
    const Recipe layouts =
        take(left, [&](const Step& step) { return merges_blocks && goes_before_merging(step, variant); });
    // A layout would copy the functions that the merge must write out.
    if (!layouts.empty()) variant.body = with_thread_functions_inlined(variant);
    for (const Step& layout : layouts) apply_steps({layout}, variant);
    apply_steps(merges, variant);
  }
  return variant;
}

}  // namespace autotune::rewriter

#include "rewriter/strategy/order.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "rewriter/emit/code/function_copy.h"
#include "rewriter/emit/code/shared_storage.h"
#include "rewriter/emit/code/unset_variables.h"
#include "rewriter/emit/print/printer.h"
#include "rewriter/normalize/inline_calls.h"
#include "rewriter/normalize/lambdas.h"
#include "rewriter/normalize/narrow_counters.h"
#include "rewriter/normalize/thread_functions.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/arithmetic/precise.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

void apply_steps(const Recipe& steps, Variant& variant, const StepObserver& observer) {
  const Rewrite& rewrite = rewrite_of(steps[0]);
  try {
    const std::int64_t earlier_spare = spare_shared_bytes(variant);
    const Reliance earlier = std::exchange(variant.reliance, Reliance::kAll);
    rewrite.apply_together ? rewrite.apply_together(steps, variant) : rewrite.apply(steps[0], variant);
    variant.body = with_checked_variables_set(variant);
    // A function that was written for this build is no mere hint or extent.
    // Nor is text that has been expanded.
    variant.reliance = variant.functions.empty() && !variant.kernel->is_expanded ? std::max(earlier, variant.reliance)
                                                                                 : Reliance::kAll;
    drop_unused_copies(variant);
    // A second path declares its shared arrays again.
    if (const std::int64_t spare = spare_shared_bytes(variant); spare < std::min<std::int64_t>(earlier_spare, 0))
      refuse({}, "the kernel's arrays would pass the 48 KiB of static shared memory");
    // Printing finds what lies inside a macro, and the step that touched it should take the blame.
    print_body(variant);
  } catch (Refused& refused) {
    refused.blame(std::string(rewrite.name), variant.kernel->info.place);
    throw;
  }
  if (observer) observer(steps, variant);
}

Recipe steps_where(const Recipe& steps, const std::function<bool(const Rewrite&)>& matches) {
  Recipe found;
  std::ranges::copy_if(steps, std::back_inserter(found), [&](const Step& step) { return matches(rewrite_of(step)); });
  return found;
}

bool is_accumulate(const Rewrite& rewrite) { return &rewrite == &kAccumulate; }

// A step can share a sum out only once it is in a variable, and in the kernel's own body.
void expose_sums_in_memory(Variant& variant) {
  variant.body = inline_calls(variant, with_thread_functions_inlined(variant),
                              [](const Function& function) { return effects_of(function.body).writes_memory; });
}

Variant apply_in_order(const ParsedKernel& kernel, const Recipe& recipe, const StepObserver& observer) {
  Variant variant(kernel);
  if (kernel.is_expanded) {
    write_out_lambdas(variant);
    variant.body = with_wide_counters(variant.body);
  }
  Recipe left = in_order(recipe);
  const auto apply = [&](const Recipe& steps) {
    apply_steps(steps, variant, observer);
    for (const Step& step : steps) left.erase(std::ranges::find(left, step));
  };
  while (!left.empty()) {
    const Rewrite& next = rewrite_of(left.front());
    const auto is_next = [&](const Rewrite& other) { return &other == &next; };
    const Recipe steps = next.apply_together ? steps_where(left, is_next) : Recipe{left.front()};
    if (&next == &kSpreadLanes || &next == &kSpreadSums || &next == &kPartialSums) {
      for (const Step& sum : steps_where(left, is_accumulate)) {
        expose_sums_in_memory(variant);
        apply({sum});
      }
    }
    if (next.earlier_layouts) {
      for (const Step& layout : next.earlier_layouts(steps, steps_where(left, &Rewrite::changes_layout), variant))
        apply({layout});
    }
    apply(steps);
  }
  if (variant.tuned_block().value_or(Dim3{}).z > LaunchRule::kLargestBlock.z)
    throw Refused({std::string(kRemap.name), kernel.info.place, "the block would be too deep"});
  return variant;
}

}  // namespace

const std::vector<const Rewrite*>& all_rewrites() {
  static const std::vector<const Rewrite*> rewrites{
      // Later steps build on what the host function checks.
      &kSpecialize,
      &kRestrict,
      // These take the code as it was written.
      &kRoundProduct,
      &kNative,
      &kDrop,
      &kWriteOut,
      // A twin must find their loops in the original.
      &kPartialSums,
      &kShuffleTree,
      // These make more threads, which the next steps then place.
      &kSpread,
      &kSpreadLanes,
      &kSpreadSums,
      &kSplit,
      &kRemap,
      &kBlockShape,
      &kRegroup,
      // Regrouping divides too.
      &kDivide,
      // Its checks are about one thread of the original.
      &kAccumulate,
      // Staged blocks are merged like any that the user tiled.
      &kStage,
      &kPrefetch,
      &kHoist,
      &kSink,
      // Merging makes the loops over copies that every later step must see.
      &kMerge,
      // These three need the threads that really run.
      &kSharedToLocal,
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
      // Other steps need barriers to be the block's.
      &kPack,
      // These are about the blocks and warps that really run, and their trees do not show all that they do.
      &kPrivatize,
      &kPrivatizeSums,
      &kAggregate,
      &kAggregateSums,
      // Hints to the compiler, about the code as it ends up.
      &kUnrollLoop,
      &kAlign,
      &kLaunchBounds,
      // These change only the host function.
      &kAtLeast,
      &kAtMost,
  };
  return rewrites;
}

const Rewrite& rewrite_of(const Step& step) {
  const auto found = std::ranges::find(all_rewrites(), step.rewrite, &Rewrite::name);
  if (found == all_rewrites().end()) throw MalformedStep(fmt::format("there is no rewrite named '{}'", step.rewrite));
  const Rewrite& rewrite = **found;
  if (step.arguments.size() < rewrite.fewest_arguments || step.arguments.size() > rewrite.most_arguments)
    reject_form(step, rewrite.usage);
  return rewrite;
}

Variant apply_recipe(const ParsedKernel& kernel, const Recipe& recipe, const StepObserver& observer) {
  if (!kernel.expanded) return apply_in_order(kernel, recipe, observer);
  std::optional<Variant> written;
  try {
    written = apply_in_order(kernel, recipe, observer);
  } catch (const Refused&) {
    return apply_in_order(*kernel.expanded, recipe, observer);
  }
  try {
    return written->is_hampered ? apply_in_order(*kernel.expanded, recipe, observer) : std::move(*written);
  } catch (const Refused&) {
    return std::move(*written);
  }
}

TwinVariant precise_twin(const ParsedKernel& kernel, const Recipe& recipe) {
  const auto is_in_loop = [](const Rewrite& rewrite) { return &rewrite == &kSpreadSums || &rewrite == &kPartialSums; };
  const auto is_tree = [](const Rewrite& rewrite) { return &rewrite == &kShuffleTree; };
  const auto is_atomic = [](const Rewrite& rewrite) {
    return &rewrite == &kAggregateSums || &rewrite == &kPrivatizeSums;
  };
  const ReorderedSums sums{targets_of(steps_where(recipe, is_in_loop)), targets_of(steps_where(recipe, is_tree)),
                           !steps_where(recipe, is_atomic).empty()};
  // Variants that reorder the same sums share their twin, so it has no more steps than it needs to see those.
  const Recipe in_memory = sums.loops.empty() ? Recipe{} : steps_where(recipe, is_accumulate);
  const auto is_needed = [&](const Rewrite& rewrite) {
    return (!in_memory.empty() || !sums.trees.empty()) && (&rewrite == &kRestrict || &rewrite == &kSpecialize);
  };
  Variant variant = apply_in_order(*apply_recipe(kernel, recipe).kernel, steps_where(recipe, is_needed), {});
  for (const Step& step : in_memory) {
    expose_sums_in_memory(variant);
    apply_steps({step}, variant, {});
  }
  PreciseSums precise = carry_precisely(variant, sums);
  return {std::move(variant), std::move(precise.dependent), precise.corrects_atomics};
}

Variant fullest_view(const ParsedKernel& kernel, const Recipe& recipe) try {
  return apply_in_order(kernel.expanded ? *kernel.expanded : kernel, recipe, {});
} catch (const Refused&) {
  return apply_recipe(kernel, recipe);
}

}  // namespace autotune::rewriter

// What a rewrite is: a function that applies a step to a variant, or refuses it. Which steps are worth a try, and their
// order, is for strategy/ to say.
#pragma once

#include <string_view>

#include "rewriter/recipe.h"
#include "rewriter/tree/refuse.h"
#include "rewriter/tree/variant.h"

namespace autotune::rewriter {

struct Rewrite {
  std::string_view name;
  std::string_view usage;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  void (*apply)(const Step& step, Variant& variant) = nullptr;
  // A step's first argument names its target. Otherwise a recipe has one such step at most.
  bool has_target = true;
  // In the place of `apply`, for a rewrite whose steps act as one.
  void (*apply_together)(const Recipe& steps, Variant& variant) = nullptr;

  // Its steps may add or multiply floats in another order, so the user must allow them.
  bool may_reorder = false;
  // Its steps give the shared array that they name another layout.
  bool changes_layout = false;
  // Of the layout steps that would follow this rewrite's, those that must come first. It readies the variant for them.
  Recipe (*earlier_layouts)(const Recipe& steps, const Recipe& layouts, Variant& variant) = nullptr;
};

// The wish for the counter of the loops over neighbouring iterations that spread-sums writes, and vectorize can take.
inline constexpr const char* kPlaceInRun = "in_run";
// How its argument starts that says how many elements of a row a thread keeps.
inline constexpr std::string_view kKeepWord = "keep=";

extern const Rewrite kSpecialize;
extern const Rewrite kRestrict;
extern const Rewrite kDrop;
extern const Rewrite kWriteOut;
extern const Rewrite kPartialSums;
extern const Rewrite kShuffleTree;
extern const Rewrite kSpread;
extern const Rewrite kSpreadLanes;
extern const Rewrite kSpreadSums;
extern const Rewrite kSplit;
extern const Rewrite kAccumulate;
extern const Rewrite kRemap;
extern const Rewrite kBlockShape;
extern const Rewrite kRegroup;
extern const Rewrite kStage;
extern const Rewrite kPrefetch;
extern const Rewrite kHoist;
extern const Rewrite kSink;
extern const Rewrite kMerge;
extern const Rewrite kSharedToLocal;
extern const Rewrite kConstant;
extern const Rewrite kLocalToShared;
extern const Rewrite kTranspose;
extern const Rewrite kSwizzle;
extern const Rewrite kSkew;
extern const Rewrite kPad;
extern const Rewrite kRegisters;
extern const Rewrite kVectorize;
extern const Rewrite kScalarize;
extern const Rewrite kDoubleBuffer;
extern const Rewrite kFullTiles;
extern const Rewrite kDivide;
extern const Rewrite kPack;
extern const Rewrite kRoundProduct;
extern const Rewrite kNative;
extern const Rewrite kPrivatize;
extern const Rewrite kPrivatizeSums;
extern const Rewrite kAggregate;
extern const Rewrite kAggregateSums;
extern const Rewrite kUnrollLoop;
extern const Rewrite kAlign;
extern const Rewrite kLaunchBounds;
extern const Rewrite kAtLeast;
extern const Rewrite kAtMost;

}  // namespace autotune::rewriter

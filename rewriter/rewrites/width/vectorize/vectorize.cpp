// merge(x,4) vectorize(threads), vectorize(j@12,4), vectorize(statements) or merge(block.x,4) vectorize(tile)
//
// Accesses to neighbouring elements become 8- or 16-byte ones: see packs.h. The emitted code checks alignment and
// overlap, and otherwise takes a scalar path, which also does the tail.
#include "rewriter/rewrites/width/vectorize/vectorize.h"

#include <fmt/format.h>

#include <bit>

#include "rewriter/analysis/threads/warp.h"
#include "rewriter/normalize/loops.h"
#include "rewriter/rewrites/arguments.h"
#include "rewriter/rewrites/rewrite.h"
#include "rewriter/rewrites/width/vectorize/packs.h"
#include "rewriter/tree/effects.h"

namespace autotune::rewriter {
namespace {

constexpr int kMostLanes = 64;

void require_lanes(int lanes) {
  if (lanes > kMostLanes || !std::has_single_bit(static_cast<unsigned>(lanes)))
    throw InputError(fmt::format("vectorize needs a power of two of lanes, up to {}, and not {}", kMostLanes, lanes));
}

void apply(const Step& step, Variant& variant) {
  if (step.arguments == std::vector<std::string>{"statements"}) return vectorize_statements(variant);
  const bool takes_unit_strides = step.arguments == std::vector<std::string>{"threads", "unit"};
  if (step.arguments.size() == 2 && !takes_unit_strides) {
    const int lanes = number_argument(step, 1, 2, kMostLanes);
    require_lanes(lanes);
    return vectorize_loop(variant, step.arguments[0], lanes);
  }
  if (step.arguments[0] != "threads") return vectorize_shared(variant, *shared_array_argument(step, variant));
  const LaunchRule& rule = variant.rule;
  if (rule.merged.volume() * rule.merged_threads.volume() == 1)
    throw InputError("vectorize(threads) needs a merge step, such as merge(x,4)");
  for (int axis = 0; axis < 3; ++axis) require_lanes(static_cast<int>(rule.merged[axis] * rule.merged_threads[axis]));
  vectorize_threads(variant, takes_unit_strides ? Strides::kUnit : Strides::kKnown);
}

}  // namespace

const Rewrite kVectorize{"vectorize",
                         "vectorize(threads), vectorize(threads,unit), vectorize(statements), vectorize(SHARED_ARRAY) "
                         "or vectorize(COUNTER@LINE,LANES)",
                         1, 2, apply};

}  // namespace autotune::rewriter

#include "rewriter/bottleneck.h"

#include <algorithm>
#include <vector>

#include "rewriter/rewrites/rewrite.h"
#include "rewriter/strategy/order.h"

namespace autotune::rewriter {
namespace {

bool only_hides_latency(const Rewrite& rewrite) {
  const std::vector all{&kSpread, &kPrefetch, &kHoist, &kDoubleBuffer, &kLaunchBounds};
  return std::ranges::count(all, &rewrite) > 0;
}

bool only_saves_instructions(const Rewrite& rewrite) { return &rewrite == &kDivide || &rewrite == &kFullTiles; }

bool only_saves_traffic(const Rewrite& rewrite) {
  return rewrite.changes_layout || &rewrite == &kRemap || &rewrite == &kConstant;
}

bool may_relieve(const Rewrite& rewrite, Bottleneck bottleneck) {
  switch (bottleneck) {
    case Bottleneck::kWaiting: return !only_saves_instructions(rewrite);
    case Bottleneck::kInstructions: return !only_hides_latency(rewrite) && !only_saves_traffic(rewrite);
    case Bottleneck::kTraffic:
      return !only_hides_latency(rewrite) && !only_saves_instructions(rewrite) && &rewrite != &kUnrollLoop;
    case Bottleneck::kMemoryLimit: break;
  }
  return &rewrite == &kMerge || &rewrite == &kStage || &rewrite == &kAccumulate;
}

}  // namespace

bool may_relieve(const Recipe& steps, Bottleneck bottleneck) {
  return std::ranges::any_of(steps, [&](const Step& step) { return may_relieve(rewrite_of(step), bottleneck); });
}

}  // namespace autotune::rewriter

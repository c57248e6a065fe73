// Finds out whether --reorder would pay, in a run that does not have it. Nothing that it builds is offered.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "tuner/search/background.h"
#include "tuner/search/search.h"

namespace autotune::tuner {

struct ReorderingGain {
  rewriter::Recipe recipe;
  std::optional<double> speedup;  // over the original, as screened. Nothing if only the static model expects a gain
};

class ReorderingTrial {
 public:
  // Starts to build the first few ideas, which goes on beside the caller.
  ReorderingTrial(Laboratory& laboratory, const rewriter::Kernel& kernel, const rewriter::ModelLaunch& launch,
                  const SearchLimits& limits);

  // The best of them, if it is clearly faster than all of `variants`. Builds that have not ended by then are left out.
  std::optional<ReorderingGain> finish(const std::vector<TriedVariant>& variants, Seconds patience);

 private:
  Laboratory& laboratory_;
  bool keeps_launch_;
  std::vector<std::pair<rewriter::Recipe, Background<Build>>> builds_;
};

}  // namespace autotune::tuner

// What each step of a recipe adds: the steps are put in one by one, in their order, and each result is screened.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tuner/search/background.h"
#include "tuner/search/laboratory.h"
#include "tuner/system/clock.h"

namespace autotune::tuner {

struct StepShare {
  rewriter::Step step;
  // Over the steps before it. Nothing if the recipe does not run up to this step; the next one's gain then includes it.
  std::optional<double> gain;
  // Of the whole gain's logarithm, so that the shares add up to 1. It is negative for a step that pays only later.
  std::optional<double> share;
};

class Shares {
 public:
  // `known` starts with the original, and holds each recipe that is asked about. Those have been timed.
  Shares(Laboratory& laboratory, const std::vector<TriedVariant>& known) : laboratory_(laboratory), known_(known) {}

  // Starts the builds that measure() would need.
  void prepare(const rewriter::Recipe& recipe);

  // A step whose build has not ended after `patience` gets no gain.
  std::vector<StepShare> measure(const rewriter::Recipe& recipe, Seconds patience);

 private:
  std::optional<double> known_time(const rewriter::Recipe& recipe) const;
  std::optional<double> time_of(const rewriter::Recipe& recipe, Seconds patience);

  Laboratory& laboratory_;
  const std::vector<TriedVariant>& known_;
  std::map<rewriter::Recipe, Background<std::optional<Build>>> builds_;
};

}  // namespace autotune::tuner

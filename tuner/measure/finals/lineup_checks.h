// Variants that are shipped in variants.cuh need not be among the finals. They get the same checks here, on nvcc's
// build of their device code.
#pragma once

#include <future>
#include <map>
#include <vector>

#include "tuner/measure/finals/finals.h"

namespace autotune::tuner {

class LineupChecks {
 public:
  // Starts the builds, which go on beside the finals. Those that the finals will build too wait until they are needed.
  LineupChecks(Finals::Setup setup, const std::vector<rewriter::Recipe>& recipes,
               const std::vector<rewriter::Recipe>& in_finals);

  // Those of `recipes` whose results may be shipped on every input. What `finalists` show is not checked again. Call it
  // once.
  std::vector<rewriter::Recipe> verified(std::vector<rewriter::Recipe> recipes, const std::vector<Finalist>& finalists);

 private:
  using Binaries = std::map<rewriter::Recipe, Binary>;

  void drop_different(Binaries& binaries, const rewriter::ModelLaunch& launch) const;

  Finals::Setup setup_;
  std::map<rewriter::Recipe, std::future<Binary>> builds_;
};

}  // namespace autotune::tuner

// The problem, and its answer on the CPU.
#pragma once

#include <vector>

// Every query scores every item. The scores are blended with a prior, and each item gets their weighted sum.
struct Problem {
  static constexpr int kQueries = 512, kFeatures = 64, kItems = 65536;
  static constexpr float kPriorWeight = 0.25f;

  Problem();  // the same numbers each time

  double expected_total(int item) const;

  std::vector<float> queries;  // kQueries x kFeatures
  std::vector<float> items;    // kFeatures x kItems
  std::vector<float> prior;    // kQueries x kItems
  std::vector<float> weights;  // kQueries
};

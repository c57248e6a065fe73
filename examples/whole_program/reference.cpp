#include "reference.h"

#include <random>

namespace {

std::vector<float> random_floats(int count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 1000) / 1000;
  return values;
}

}  // namespace

Problem::Problem()
    : queries(random_floats(kQueries * kFeatures, 1)),
      items(random_floats(kFeatures * kItems, 2)),
      prior(random_floats(kQueries * kItems, 3)),
      weights(random_floats(kQueries, 4)) {}

double Problem::expected_total(int item) const {
  double total = 0;
  for (int query = 0; query < kQueries; ++query) {
    double score = 0;
    for (int feature = 0; feature < kFeatures; ++feature)
      score += queries[query * kFeatures + feature] * items[feature * kItems + item];
    total += weights[query] * (score + kPriorWeight * (prior[query * kItems + item] - score));
  }
  return total;
}

#include "runtime/statistics.h"

#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>

namespace autotune::runtime {
namespace {

std::vector<double> one_to(std::size_t count) {
  std::vector<double> samples(count);
  std::iota(samples.rbegin(), samples.rend(), 1);
  return samples;
}

TEST(Estimate, TakesTheMedianOfOddAndEvenCounts) {
  EXPECT_EQ(estimate({7}).median, 7);
  EXPECT_EQ(estimate({9, 1, 4}).median, 4);
  EXPECT_EQ(estimate({9, 1, 4, 2}).median, 3);
}

TEST(Estimate, FewSamplesGiveTheirWholeRange) {
  const Estimate result = estimate(one_to(8));
  EXPECT_EQ(result.low, 1);
  EXPECT_EQ(result.high, 8);
  EXPECT_EQ(result.samples, 8);
}

// The ranks are those of the sign test's tables.
TEST(Estimate, TheIntervalHasTheBinomialRanks) {
  for (const auto& [count, rank] : {std::pair(9, 2), {15, 4}, {20, 6}, {100, 40}, {2000, 956}}) {
    const Estimate result = estimate(one_to(count));
    EXPECT_EQ(result.low, rank) << count;
    EXPECT_EQ(result.high, count + 1 - rank) << count;
  }
}

TEST(Estimate, AStalledSampleMovesNothing) {
  std::vector<double> samples(15, 100);
  samples[3] = 1e6;
  EXPECT_EQ(estimate(samples).high, 100);
}

TEST(Estimate, NeedsASample) { EXPECT_THROW(estimate({}), std::invalid_argument); }

TEST(Speedup, ADriftingClockCancels) {
  const Estimate result = speedup({100, 200, 400}, {50, 100, 200});
  EXPECT_EQ(result.low, 2);
  EXPECT_EQ(result.high, 2);
}

TEST(Speedup, NeedsPairs) { EXPECT_THROW(speedup({1, 2}, {1}), std::invalid_argument); }

}  // namespace
}  // namespace autotune::runtime

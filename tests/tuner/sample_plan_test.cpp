#include "tuner/measure/sample_plan.h"

#include <gtest/gtest.h>

namespace autotune::tuner {
namespace {

constexpr SamplePlan kPlan{.least_rounds = 3, .most_rounds = 5, .seconds = 1};

// Of `times`, how many are taken in no time at all.
std::size_t taken(const std::vector<double>& times, double to_beat) {
  SamplePlan plan = kPlan;
  plan.to_beat = to_beat;
  Samples samples(1);
  while (!plan.is_met(samples, 0)) samples[0].push_back(times.at(samples[0].size()));
  return samples[0].size();
}

TEST(SamplePlan, TakesTheLeastRoundsHoweverLongTheyTake) {
  EXPECT_FALSE(kPlan.is_met({{1, 2}}, 60));
  EXPECT_TRUE(kPlan.is_met({{1, 2, 3}}, 60));
  EXPECT_FALSE(kPlan.is_met({{1, 2, 3}}, 0.5));
}

TEST(SamplePlan, AFewRoundsDoForALongKernel) {
  constexpr SamplePlan kLong{.least_rounds = 15, .most_rounds = 100, .seconds = 1};
  EXPECT_FALSE(kLong.is_met({std::vector(5, 1e6)}, 5));
  EXPECT_TRUE(kLong.is_met({std::vector(6, 1e6)}, 6));
  EXPECT_FALSE(kLong.is_met({std::vector(6, 3e5)}, 2));
}

TEST(SamplePlan, StopsEarlyOnlyWithATimeToBeat) { EXPECT_EQ(taken({9e3, 9e3, 9e3, 9e3, 9e3}, 0), 5); }

TEST(SamplePlan, OneSampleRulesOutAKernelThatIsMillisecondsBehind) { EXPECT_EQ(taken({9e3}, 3e3), 1); }

TEST(SamplePlan, AShortLoserGetsASecondSample) { EXPECT_EQ(taken({200, 201}, 100), 2); }

TEST(SamplePlan, OneStallDoesNotRuleAContenderOut) { EXPECT_EQ(taken({700, 99, 100, 101, 99}, 100), 5); }

TEST(SamplePlan, AContenderStopsOnceItsSamplesAgree) {
  EXPECT_EQ(taken({200, 200.1, 200.2}, 201), 3);
  EXPECT_EQ(taken({2000, 2001}, 2010), 2);
  EXPECT_EQ(taken({2000, 2020, 2001, 2001, 2001}, 2010), 5);
}

TEST(SamplePlans, OnlyALongKernelCanLoseByTheHostsClock) {
  EXPECT_TRUE(SamplePlan{.to_beat = 40e3}.is_met_by_rough(60e3));
  EXPECT_FALSE(SamplePlan{.to_beat = 40e3}.is_met_by_rough(52e3));
  EXPECT_FALSE(SamplePlan{.to_beat = 100}.is_met_by_rough(60e3));
  EXPECT_FALSE(SamplePlan{}.is_met_by_rough(60e3));
}

}  // namespace
}  // namespace autotune::tuner

#include "tuner/launch/census.h"

#include <gmock/gmock.h>

namespace autotune::tuner {
namespace {

using ::testing::ElementsAre;

TEST(ChooseLaunches, TheFirstStandsForLaunchesThatAreAlike) {
  EXPECT_THAT(choose_launches({}), ElementsAre(1));
  EXPECT_THAT(choose_launches({{1, 7, 100}, {2, 7, 130}, {3, 7, 120}}), ElementsAre(1));
}

TEST(ChooseLaunches, AWarmUpIsNotWhatIsTuned) {
  EXPECT_THAT(choose_launches({{1, 6, 3}, {2, 7, 100}, {3, 7, 90}}), ElementsAre(2, 1, 3));
  EXPECT_THAT(choose_launches({{1, 6, 900, 32}, {2, 7, 100, 8192}}), ElementsAre(2, 1));
  EXPECT_THAT(choose_launches({{1, 7, 3}, {2, 7, 100}}), ElementsAre(2, 1));
}

TEST(ChooseLaunches, ARepeatedKindGivesWayToOneThatTakesMuchTime) {
  EXPECT_THAT(choose_launches({{1, 1, 50}, {2, 2, 40}, {3, 3, 30}, {4, 4, 200}, {5, 4, 20}}), ElementsAre(4, 1, 3, 2));
  EXPECT_THAT(choose_launches({{1, 1, 50}, {2, 2, 4}, {3, 3, 30}, {4, 4, 200}, {5, 4, 20}}), ElementsAre(4, 1, 3, 5));
}

TEST(ChooseLaunches, AShrinkingGridIsTunedWhereTheTimeGoes) {
  std::vector<TimedLaunch> census;
  for (std::size_t number = 1; number <= 100; ++number)
    census.push_back({number, number, 101.0 - static_cast<double>(number)});
  EXPECT_THAT(choose_launches(census), ElementsAre(30, 1, 51, 100));
}

}  // namespace
}  // namespace autotune::tuner

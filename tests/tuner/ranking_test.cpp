#include "tuner/search/ranking.h"

#include <gmock/gmock.h>

namespace autotune::tuner {
namespace {

using ::testing::ElementsAre;

TriedVariant timed(std::size_t steps, double microseconds, Status status = Status::kOk) {
  return {.recipe = rewriter::Recipe(steps), .status = status, .microseconds = runtime::Estimate{microseconds}};
}

TriedVariant modelled(double cost) { return {.modelled_cost = cost}; }

TEST(Rank, KeepsOnlyViableVariantsThatBeatTheOriginal) {
  EXPECT_THAT(rank({timed(0, 100), timed(1, 99.5), timed(1, 80), timed(1, 10, Status::kWrong), timed(1, 60)}),
              ElementsAre(4, 2));
}

TEST(Worth, CountsOnlyTheLaunchesThatGainAndPrefersTheSameBits) {
  EXPECT_DOUBLE_EQ(worth(4, {}, Match::kIdentical), 4);
  EXPECT_DOUBLE_EQ(worth(4, {.coverage = 0.5}, Match::kIdentical), 1.6);
  EXPECT_LT(worth(2.05, {}, Match::kFusedMultiplyAdd), worth(2, {}, Match::kIdentical));
  EXPECT_LT(worth(2.1, {.needs_round_sizes = true}, Match::kIdentical), worth(2, {}, Match::kIdentical));
  EXPECT_GT(worth(4, {}, Match::kFusedMultiplyAdd), worth(2, {}, Match::kIdentical));
}

TEST(Rank, AShortRecipeGoesBeforeLongerOnesThatTieWithIt) {
  EXPECT_THAT(rank({timed(0, 100), timed(2, 50), timed(3, 50.1), timed(1, 50.3), timed(1, 55)}),
              ElementsAre(3, 1, 2, 4));
}

TEST(Rank, TiedRecipesOfOneLengthKeepTheOrderInWhichTheyWereTimed) {
  EXPECT_THAT(rank({timed(0, 100), timed(2, 50.3), timed(2, 50.1), timed(2, 50), timed(2, 45)}),
              ElementsAre(4, 1, 2, 3));
}

TEST(Rank, RunnersUpThatBuildFarMoreSlowlyThanTheBestComeLast) {
  std::vector<TriedVariant> variants{timed(0, 100), timed(1, 50), timed(1, 55), timed(1, 60), timed(1, 65)};
  variants[2].build_seconds = 8;
  variants[3].build_seconds = 1.5;
  EXPECT_THAT(rank(variants), ElementsAre(1, 3, 4, 2));
  variants[1].build_seconds = 6;
  EXPECT_THAT(rank(variants), ElementsAre(1, 2, 3, 4));
}

TEST(Rank, BuildTimesDoNotReorderUnmeasuredVariants) {
  std::vector<TriedVariant> variants{modelled(100), modelled(30), modelled(50), modelled(70)};
  variants[2].build_seconds = 8;
  EXPECT_THAT(rank(variants), ElementsAre(1, 2, 3));
}

TEST(Rank, TheModelMustPromiseAClearGain) {
  EXPECT_THAT(rank({modelled(100), modelled(95), modelled(70), modelled(0)}), ElementsAre(3, 2));
}

TEST(Rank, ModelledCostsWithinATenthTie) {
  const auto steps = [](std::size_t count, double cost) {
    return TriedVariant{.recipe = rewriter::Recipe(count), .modelled_cost = cost};
  };
  EXPECT_THAT(rank({steps(0, 100), steps(3, 50), steps(1, 54), steps(1, 70)}), ElementsAre(2, 1, 3));
}

TEST(ChooseWinner, TheModelDecidesBetweenTiesOfOneLength) {
  EXPECT_EQ(choose_winner({{{1.61, 1.6, 1.62}, 2, 80}, {{1.6, 1.59, 1.61}, 2, 60}}), 1);
}

TEST(ChooseWinner, AWinClearsTheFloorAndTheNoise) {
  EXPECT_EQ(choose_winner({}), std::nullopt);
  EXPECT_EQ(choose_winner({{{1.015, 1.014, 1.016}}}), std::nullopt);
  EXPECT_EQ(choose_winner({{{1.2, 0.98, 1.4}}}), std::nullopt);
  EXPECT_EQ(choose_winner({{{1.03, 1.02, 1.04}}}), 0);
}

TEST(ChooseWinner, SpeedBeatsBrevity) {
  EXPECT_EQ(choose_winner({{{2.4, 2.39, 2.41}, 2}, {{3.1, 3.09, 3.11}, 90}}), 1);
}

TEST(ChooseWinner, AmongTiesTheShortestDiffWins) {
  EXPECT_EQ(choose_winner({{{3.11, 3.11, 3.11}, 90}, {{3.1, 3.1, 3.1}, 6}}), 1);
  EXPECT_EQ(choose_winner({{{1.5, 1.4, 1.6}, 90}, {{1.42, 1.35, 1.5}, 6}}), 1);
}

TEST(ChooseWinner, ASecondKernelAndALongDiffNeedMore) {
  const auto diff = [](double speedup, std::size_t lines, bool is_guarded) {
    return Contender{{speedup, speedup - 0.001, speedup + 0.001, 21}, lines, 0, is_guarded};
  };
  EXPECT_EQ(choose_winner({diff(1.03, 4, false)}), 0);
  EXPECT_EQ(choose_winner({diff(1.03, 144, false)}), std::nullopt);
  EXPECT_EQ(choose_winner({diff(1.09, 50, true)}), std::nullopt);
  EXPECT_EQ(choose_winner({diff(1.11, 50, true)}), 0);
  EXPECT_EQ(choose_winner({diff(1.2, 2751, true)}), std::nullopt);
  EXPECT_EQ(choose_winner({diff(1.03, 144, true)}, 1.01), 0);
  EXPECT_EQ(choose_winner({diff(2.57, 116, true), diff(2.53, 6, false)}), 1);
  EXPECT_EQ(choose_winner({diff(2.9, 116, true), diff(2.53, 6, false)}), 0);
}

}  // namespace
}  // namespace autotune::tuner

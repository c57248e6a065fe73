#include "runtime/select/race.h"

#include <gtest/gtest.h>

#include <functional>
#include <numeric>

namespace autotune::runtime {
namespace {

struct Outcome {
  std::size_t winner = 0;
  std::vector<std::size_t> turns;  // by variant
};

// `time` gets the variant, and how many turns it has had.
Outcome run(std::size_t variants, const std::function<double(std::size_t, std::size_t)>& time) {
  std::vector<std::size_t> entrants(variants);
  std::iota(entrants.rbegin(), entrants.rend(), 0);
  Race race(entrants);
  Outcome outcome{.turns = std::vector<std::size_t>(variants)};
  while (!race.is_settled()) {
    const Race::Turn turn = race.next();
    if (turn.is_timed) race.report(turn.variant, time(turn.variant, outcome.turns[turn.variant]));
    ++outcome.turns[turn.variant];
  }
  outcome.winner = race.leader();
  return outcome;
}

TEST(Race, NoFieldTakesMoreThanFiftyTurns) {
  for (std::size_t variants = 2; variants <= 8; ++variants) {
    const Outcome outcome = run(variants, [](std::size_t variant, std::size_t) { return variant == 1 ? 95 : 100; });
    EXPECT_EQ(outcome.winner, 1);
    EXPECT_LE(std::reduce(outcome.turns.begin(), outcome.turns.end()), 50);
  }
}

TEST(Race, AClearLoserIsDroppedEarly) {
  const Outcome outcome = run(3, [](std::size_t variant, std::size_t) { return variant == 0 ? 1000 : 100 + variant; });
  EXPECT_EQ(outcome.winner, 1);
  EXPECT_EQ(outcome.turns, (std::vector<std::size_t>{4, 10, 10}));
}

TEST(Race, ASlowFirstLaunchAndAFewOutliersDoNotDecide) {
  const auto time = [](std::size_t variant, std::size_t turn) { return variant == 0 ? 100 : turn < 3 ? 5000 : 90; };
  EXPECT_EQ(run(2, time).winner, 1);
}

TEST(Race, TheOriginalWinsATie) {
  EXPECT_EQ(run(2, [](std::size_t variant, std::size_t) { return variant == 0 ? 100 : 99; }).winner, 0);
}

}  // namespace
}  // namespace autotune::runtime

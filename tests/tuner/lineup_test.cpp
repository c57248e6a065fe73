#include "tuner/search/lineup.h"

#include <gmock/gmock.h>

#include "tuner/search/ranking.h"

namespace autotune::tuner {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Lineup : public ::testing::Test {
 protected:
  Lineup() { add("original", 100); }

  TriedVariant& add(const std::string& recipe, double microseconds, unsigned registers = 32) {
    return variants.emplace_back(TriedVariant{.recipe = rewriter::parse_recipe(recipe),
                                              .status = Status::kOk,
                                              .resources = Resources{registers},
                                              .microseconds = runtime::estimate({microseconds})});
  }

  std::vector<std::string> picked() const {
    const auto keeps_launch = [](const rewriter::Recipe& recipe) { return recipe.front().rewrite != "merge"; };
    std::vector<std::string> recipes;
    for (const std::size_t index : pick_lineup(variants, rank(variants), keeps_launch))
      recipes.push_back(rewriter::to_string(variants[index].recipe));
    return recipes;
  }

  std::vector<TriedVariant> variants;
};

TEST_F(Lineup, PassesOverTheWinnersNearTwinsAndKeepsOneWithoutAGuard) {
  add("merge(x,8) pad(a,1)", 10, 128);
  add("merge(x,8) pad(a,2)", 11, 128);
  add("merge(x,8) swizzle(a,32)", 12, 128);
  add("merge(x,4) pad(a,1)", 20, 80);
  add("merge(x,2) pad(a,1)", 30, 48);
  add("pad(a,1)", 60);
  add("pad(a,2)", 61);
  EXPECT_THAT(picked(), ElementsAre("merge(x,8) pad(a,1)", "merge(x,4) pad(a,1)", "merge(x,2) pad(a,1)", "pad(a,1)"));
}

TEST_F(Lineup, PrefersTheBestWithLaunchBoundsWhichAlsoReachesTheFinals) {
  const std::string bounded = "specialize(block,16,16,1) merge(x,8) launch-bounds(2)";
  add("merge(x,8)", 10, 127);
  add("merge(x,8) pad(a,1)", 10.05, 127);
  add("merge(x,8) pad(a,2)", 10.1, 127);
  add(bounded, 10.2, 108);
  add("specialize(block,16,16,1) merge(x,8) launch-bounds(4)", 30, 64);
  EXPECT_EQ(rank(variants).at(1), 4);
  const auto is_unguarded = [](const rewriter::Recipe&) { return false; };
  const std::vector<std::size_t> lineup = pick_lineup(variants, rank(variants), is_unguarded);
  EXPECT_EQ(rewriter::to_string(variants[lineup.at(0)].recipe), bounded);
}

TEST_F(Lineup, TakesAVariantThatIsSlowToBuildOnlyIfItIsTheBest) {
  add("pad(a,1)", 60);
  add("unroll(i@3,full)", 70, 255).build_seconds = 8;
  EXPECT_THAT(picked(), ElementsAre("pad(a,1)"));
  variants.back().microseconds = runtime::estimate({50});
  EXPECT_THAT(picked(), ElementsAre("unroll(i@3,full)", "pad(a,1)"));
}

TEST_F(Lineup, AWinnerDisplacesOnlyAFirstThatItBeat) {
  const auto with_winner = [](bool beat_the_first) {
    std::vector<rewriter::Recipe> lineup{rewriter::parse_recipe("merge(x,8)"), rewriter::parse_recipe("merge(x,2)")};
    add_winner(lineup, rewriter::parse_recipe("pad(a,1)"), beat_the_first);
    return rewriter::to_string(lineup.front()) + " " + rewriter::to_string(lineup.back());
  };
  EXPECT_EQ(with_winner(true), "pad(a,1) merge(x,2)");
  EXPECT_EQ(with_winner(false), "merge(x,8) pad(a,1)");
}

TEST_F(Lineup, TakesOtherRewritesAndThoseThatOnlyTieOnThisGpu) {
  add("pad(a,1)", 60);
  add("pad(a,2)", 61);
  add("swizzle(a,32)", 103);
  add("skew(a,32)", 120);
  EXPECT_THAT(picked(), ElementsAre("pad(a,1)", "swizzle(a,32)"));
}

TEST_F(Lineup, TakesNothingThatIsNotBitIdenticalOrChangesTheApplicationsDeclarations) {
  add("constant(table,global)", 10);
  add("pad(a,1)", 10).match = Match::kFusedMultiplyAdd;
  add("swizzle(a,32)", 10).match = Match::kAtomicOrder;
  add("skew(a,32)", 10).status = Status::kWrong;
  EXPECT_THAT(picked(), IsEmpty());
}

}  // namespace
}  // namespace autotune::tuner

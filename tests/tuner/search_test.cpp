#include "tuner/search/search.h"

#include <gmock/gmock.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>

#include "tuner/search/ranking.h"
#include "tuner/search/shares.h"
#include "tuner/system/process.h"

namespace autotune::tuner {
namespace {

using rewriter::parse_recipe;
using rewriter::Recipe;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// What is to become of one recipe.
struct Script {
  double cost = 100;
  std::vector<std::string> extensions;
  std::string code;  // by default its own
  LaunchRule rule;
  std::optional<Status> build_failure;
  std::optional<Status> run_failure;
  bool refused = false;
  bool compiles_for_ever = false;
  std::string screened_once_building;  // another recipe
  bool in_place = true;
  std::size_t stack_bytes = 0;
  std::size_t freed_stack_bytes = 0;
  std::vector<std::string> variations;
  Match match = Match::kIdentical;
  Seconds screening{};  // on the search's clock only
};

class FakeLaboratory : public Laboratory {
 public:
  rewriter::Proposals propose(const Recipe& base, const std::set<std::string>& /*silent*/) override {
    rewriter::Proposals offered{.refusals = refusals};
    for (const std::string& text : script_of(base).extensions) offered.proposals.push_back({parse_recipe(text)});
    return offered;
  }

  rewriter::Proposals vary(const Recipe& base, const std::set<std::string>& /*silent*/) override {
    rewriter::Proposals offered;
    for (const std::string& text : script_of(base).variations) offered.proposals.push_back({parse_recipe(text)});
    return offered;
  }

  Build build(const Recipe& recipe) override {
    const Script script = script_of(recipe);
    {
      const std::scoped_lock lock(mutex_);
      built.insert(rewriter::to_string(recipe));
    }
    has_built_.notify_all();
    if (script.refused) throw rewriter::Refused({"pad", {"k.cu", 3}, "cannot"});
    if (script.compiles_for_ever) Process({.words = {"sleep", "infinity"}}).wait(Seconds(3600));
    if (script.build_failure) throw VariantFailure(*script.build_failure, "no build");
    return {{script.code.empty() ? rewriter::to_string(recipe) : script.code, "", script.rule},
            {.stack_bytes = script.stack_bytes},
            script.in_place,
            script.freed_stack_bytes,
            has_gpu ? 0 : script.cost};
  }

  std::optional<Screening> screen(const Recipe& recipe, const Build& /*build*/) override {
    if (!has_gpu) return std::nullopt;
    screened.push_back(rewriter::to_string(recipe));
    const Script script = script_of(recipe);
    if (const std::string& other = script.screened_once_building; !other.empty()) {
      std::unique_lock lock(mutex_);
      EXPECT_TRUE(has_built_.wait_for(lock, Seconds(60), [&] { return built.contains(other); })) << other;
      lock.unlock();
      std::this_thread::sleep_for(Seconds(0.3));  // for that build to be handed in
    }
    screening_seconds += script.screening.count();
    if (script.run_failure) throw VariantFailure(*script.run_failure, "no run");
    return Screening{.match = script.match, .microseconds = {.median = script.cost}};
  }

  std::map<std::string, Script> scripts;
  std::vector<rewriter::Refusal> refusals;
  std::vector<std::string> screened;
  std::multiset<std::string> built;
  bool has_gpu = true;
  std::atomic<double> screening_seconds = 0;

 private:
  Script script_of(const Recipe& recipe) const {
    const auto found = scripts.find(rewriter::to_string(recipe));
    return found == scripts.end() ? Script() : found->second;
  }

  std::mutex mutex_;
  std::condition_variable has_built_;
};

class SearchTest : public ::testing::Test {
 protected:
  // "recipe: status" of each variant after the original.
  std::vector<std::string> run() {
    // The search takes time that it has waited off its clock, so less than none moves that on.
    const auto time_waited = [&] { return Seconds(-lab.screening_seconds); };
    result = search(lab, limits, {.kernel = {"k.cu", 1}, .jobs = jobs, .time_waited = time_waited, .bottleneck = [&] {
                                    return bottleneck;
                                  }});
    std::vector<std::string> lines;
    for (const TriedVariant& variant : result.variants) {
      if (variant.recipe.empty()) continue;
      lines.push_back(rewriter::to_string(variant.recipe) + ": " + std::string(to_string(variant.status)));
    }
    return lines;
  }

  void expect_one_refusal(const std::string& rewrite, const std::string& words) {
    ASSERT_EQ(result.refusals.size(), 1);
    EXPECT_EQ(result.refusals.begin()->rewrite, rewrite);
    EXPECT_THAT(result.refusals.begin()->reason, HasSubstr(words));
  }

  FakeLaboratory lab;
  SearchLimits limits{.budget = Seconds(3600)};
  std::size_t jobs = 2;
  std::optional<rewriter::Bottleneck> bottleneck;
  SearchResult result;
};

TEST_F(SearchTest, BuildsOnNearTiesAndTriesEachRecipeOnce) {
  lab.scripts = {{"original", {100, {"pad(a,1)", "pad(b,1)"}}},
                 {"pad(a,1)", {101, {"pad(a,1) pad(b,1)"}}},
                 {"pad(b,1)", {100, {"pad(a,1) pad(b,1)"}}},
                 {"pad(a,1) pad(b,1)", {40}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): ok", "pad(b,1): ok", "pad(a,1) pad(b,1): ok"));
  EXPECT_EQ(result.variants.back().cost(), 40);
  EXPECT_FALSE(result.out_of_time);
}

TEST_F(SearchTest, TriesFirstWhatMayRelieveTheBottleneck) {
  jobs = 1;
  lab.scripts = {{"original", {100, {"merge(x,2)"}}},
                 {"merge(x,2)", {50, {"merge(x,2) prefetch(k@1,4)", "merge(x,2) divide(arguments)"}}}};
  bottleneck = rewriter::Bottleneck::kWaiting;
  EXPECT_THAT(run().at(1), HasSubstr("prefetch"));
  bottleneck = rewriter::Bottleneck::kInstructions;
  EXPECT_THAT(run().at(1), HasSubstr("divide"));
}

TEST_F(SearchTest, EndsAfterOneRoundAtTheMemoryLimitUnlessThatGains) {
  bottleneck = rewriter::Bottleneck::kMemoryLimit;
  lab.scripts = {{"original", {.extensions = {"merge(x,2)"}, .variations = {"unroll(k@1,4)"}}},
                 {"merge(x,2)", {100, {"merge(x,2) pad(a,1)"}}}};
  EXPECT_THAT(run(), ElementsAre("merge(x,2): ok"));
  lab.scripts["merge(x,2)"].cost = 60;
  EXPECT_THAT(run(), Contains("merge(x,2) pad(a,1): ok"));
}

TEST_F(SearchTest, FirstCombinesWhatHasGainedAndLeavesWhatHasNotForLast) {
  jobs = 1;
  lab.scripts = {
      {"original", {100, {"pad(a,1)", "pad(a,2)", "pad(b,1)", "pad(c,1)", "pad(d,1)"}}},
      {"pad(a,1)", {50, {"pad(a,1) pad(b,1)", "pad(a,1) pad(e,1)", "pad(a,1) pad(c,1)", "pad(a,1) pad(d,1)"}}},
      {"pad(a,2)", {60}},
      {"pad(c,1)", {80}},
      {"pad(d,1)", {70}}};
  run();
  EXPECT_THAT(std::vector(lab.screened.begin() + 6, lab.screened.begin() + 11),
              ElementsAre("pad(a,1) pad(d,1)", "pad(a,1) pad(c,1) pad(d,1)", "pad(a,1) pad(c,1)", "pad(a,1) pad(e,1)",
                          "pad(a,1) pad(b,1)"));
}

TEST_F(SearchTest, DoesNotBuildOnAClearLoser) {
  lab.scripts = {{"original", {100, {"pad(a,1)"}}}, {"pad(a,1)", {120, {"pad(a,1) pad(b,1)"}}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): ok"));
}

TEST_F(SearchTest, StopsAfterTwoRoundsWithoutAGain) {
  lab.scripts = {{"original", {100, {"pad(a,1)"}}},
                 {"pad(a,1)", {50, {"pad(a,2)"}}},
                 {"pad(a,2)", {50, {"pad(a,3)"}}},
                 {"pad(a,3)", {50, {"pad(a,4)"}}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): ok", "pad(a,2): ok", "pad(a,3): ok"));
}

TEST_F(SearchTest, TimesOtherSettingsOfTheBestAndBuildsOnAClearGain) {
  lab.scripts = {{"original", {100, {"pad(a,1)"}}},
                 {"pad(a,1)", {.cost = 50, .variations = {"pad(a,2)", "pad(a,3)"}}},
                 {"pad(a,2)", {.cost = 40, .extensions = {"pad(a,4)"}, .variations = {"pad(a,5)"}}},
                 {"pad(a,5)", {.cost = 39.5, .variations = {"pad(a,6)"}}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): ok", "pad(a,2): ok", "pad(a,3): ok", "pad(a,4): ok", "pad(a,5): ok"));
  lab.has_gpu = false;
  EXPECT_THAT(run(), ElementsAre("pad(a,1): compiled"));
}

TEST_F(SearchTest, TriesToGiveTheFastestVariantTheOriginalsBits) {
  lab.scripts = {{"original", {100, {"pad(a,1)"}}},
                 {"pad(a,1)", {.cost = 50, .match = Match::kFusedMultiplyAdd}},
                 {"round-product(first) pad(a,1)", {.cost = 51}},
                 {"round-product(second) pad(a,1)", {.refused = true}}};
  run();
  EXPECT_EQ(rewriter::to_string(result.variants.at(rank(result.variants).at(0)).recipe),
            "round-product(first) pad(a,1)");
  EXPECT_THAT(result.refusals, IsEmpty());
}

TEST_F(SearchTest, TriesTheFastestVariantWithOtherBitsWithoutEachOfItsRewrites) {
  lab.scripts = {{"original", {100, {"transpose(a) pad(a,1) pad(b,1)", "skew(a)", "skew(b)"}}},
                 {"transpose(a) pad(a,1) pad(b,1)", {.cost = 50, .match = Match::kFusedMultiplyAdd}},
                 {"skew(a)", {58}},
                 {"skew(b)", {59}},
                 {"transpose(a)", {52}}};
  run();
  EXPECT_EQ(rewriter::to_string(result.variants.at(rank(result.variants).at(0)).recipe), "transpose(a)");
}

TEST_F(SearchTest, TimesOtherSettingsOfAnotherIdeaThatIsNearlyAsFast) {
  lab.scripts = {{"original", {100, {"pad(a,1)", "pad(a,1) pad(b,1)", "merge(x,2)", "merge(y,2)"}}},
                 {"pad(a,1)", {50}},
                 {"pad(a,1) pad(b,1)", {.cost = 51, .variations = {"pad(a,1) pad(b,2)"}}},
                 {"merge(x,2)", {.cost = 55, .variations = {"merge(x,4)"}}},
                 {"merge(y,2)", {.cost = 70, .variations = {"merge(y,4)"}}}};
  EXPECT_THAT(run(), ::testing::AllOf(Contains("merge(x,4): ok"), Not(Contains("merge(y,4): ok")),
                                      Not(Contains("pad(a,1) pad(b,2): ok"))));
}

TEST_F(SearchTest, ExtendsTheCheapestFirst) {
  for (int pad = 1; pad <= 6; ++pad) {
    const std::string recipe = "pad(a," + std::to_string(pad) + ")";
    lab.scripts["original"].extensions.push_back(recipe);
    lab.scripts[recipe] = {100.0 - 10 * pad, {recipe + " pad(b,1)"}};
  }
  EXPECT_EQ(run().at(6), "pad(a,6) pad(b,1): ok");
}

TEST_F(SearchTest, TriesTheBestRecipeWithoutEachOfItsSteps) {
  lab.scripts = {{"original", {100, {"pad(a,1) pad(b,1)"}}},
                 {"pad(a,1) pad(b,1)", {50}},
                 {"pad(a,1)", {50.2}},
                 {"pad(b,1)", {.refused = true}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1) pad(b,1): ok", "pad(a,1): ok"));
  EXPECT_EQ(rank(result.variants).front(), 2);
  EXPECT_THAT(result.refusals, IsEmpty());
}

TEST_F(SearchTest, SharesAddUpAndSkipAStepThatCannotRunAlone) {
  const std::string recipe = "pad(a,1) pad(b,1) pad(c,1)";
  lab.scripts = {
      {"original", {100, {recipe}}}, {"pad(a,1)", {.refused = true}}, {"pad(a,1) pad(b,1)", {50}}, {recipe, {12.5}}};
  limits.recipe = parse_recipe(recipe);
  run();
  const std::vector<StepShare> shares = Shares(lab, result.variants).measure(parse_recipe(recipe), Seconds(60));
  EXPECT_EQ(shares.at(0).gain, std::nullopt);
  EXPECT_EQ(shares.at(1).gain, 2);
  EXPECT_NEAR(shares.at(2).share.value_or(0), 2.0 / 3, 1e-9);
}

TEST_F(SearchTest, AFailureCostsOnlyItsOwnVariant) {
  limits.excluded = {"round-product"};
  lab.scripts = {{"original", {100, {"pad(a,1)", "pad(a,2)", "pad(a,3)", "pad(a,4)", "pad(a,5)"}}},
                 {"pad(a,1)", {.build_failure = Status::kCompileError}},
                 {"pad(a,2)", {.cost = 1, .extensions = {"pad(a,9)"}, .run_failure = Status::kWrong}},
                 {"pad(a,3)", {.run_failure = Status::kTimeout}},
                 {"pad(a,4)", {.refused = true}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): compile-error", "pad(a,2): wrong", "pad(a,3): timeout", "pad(a,5): ok"));
  expect_one_refusal("pad", "cannot");
}

TEST_F(SearchTest, AFailingOriginalIsAnError) {
  lab.scripts["original"].run_failure = Status::kFault;
  EXPECT_THAT([&] { run(); }, ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("the original kernel fails")));
}

TEST_F(SearchTest, DoesNotRunTheSameCodeAndLaunchTwice) {
  lab.scripts = {{"original", {100, {"pad(a,1)", "pad(a,2)"}}},
                 {"pad(a,1)", {.code = "original"}},
                 {"pad(a,2)", {.code = "original", .rule = {.merged = {2}}}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): duplicate", "pad(a,2): ok"));
  EXPECT_THAT(lab.screened, Not(Contains("pad(a,1)")));
}

TEST_F(SearchTest, RefusesAVariantWhoseArrayStaysOnTheStack) {
  lab.scripts = {{"original", {.extensions = {"registers(a)", "registers(b)", "registers(c)"}, .stack_bytes = 96}},
                 {"registers(a)", {.stack_bytes = 72, .freed_stack_bytes = 32}},
                 {"registers(b)", {.stack_bytes = 64, .freed_stack_bytes = 32}},
                 {"registers(c)", {.stack_bytes = 0, .freed_stack_bytes = 128}}};
  EXPECT_THAT(run(), ElementsAre("registers(b): ok", "registers(c): ok"));
  expect_one_refusal("registers", "stack frame of 72 bytes");
}

TEST_F(SearchTest, LeavesOutExcludedRewritesAndSaysWhenAnotherNeedsThem) {
  lab.scripts["original"].extensions = {"pad(a,1)", "transpose(a)", "merge(x,4) vectorize(p,4)"};
  lab.refusals = {{"pad", {}, "of no interest"}};
  limits.excluded = {"pad", "merge"};
  EXPECT_THAT(run(), ElementsAre("transpose(a): ok"));
  expect_one_refusal("vectorize", "needs merge");
}

TEST_F(SearchTest, KeepLaunchRefusesGuardedVariants) {
  lab.scripts = {{"original", {100, {"merge(x,4)"}}}, {"merge(x,4)", {.in_place = false}}};
  limits.keep_launch = true;
  EXPECT_THAT(run(), IsEmpty());
  expect_one_refusal("merge", "--keep-launch");
}

TEST_F(SearchTest, ARecipeIsTriedAlone) {
  lab.scripts = {{"original", {100, {"pad(a,1)"}}}, {"pad(a,7)", {50, {"pad(a,7) pad(b,1)"}}}};
  limits.recipe = parse_recipe("pad(a,7)");
  EXPECT_THAT(run(), ElementsAre("pad(a,7): ok"));
}

TEST_F(SearchTest, ASpentBudgetEndsTheSearch) {
  lab.scripts["original"].extensions = {"pad(a,1)"};
  limits.budget = Seconds(0);
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_TRUE(result.out_of_time);
}

TEST_F(SearchTest, CallsOffTheCompilersThatItLeavesBehind) {
  lab.scripts = {{"original", {100, {"pad(a,1)"}}}, {"pad(a,1)", {.compiles_for_ever = true}}};
  limits.budget = Seconds(0.2);
  EXPECT_THAT(run(), IsEmpty());
  EXPECT_TRUE(result.out_of_time);
}

TEST_F(SearchTest, CompilesAheadForTheLeaderAndTriesOnlyWhatItWouldHave) {
  jobs = 4;
  lab.scripts = {
      {"original", {.extensions = {"pad(a,1)", "pad(a,2)", "pad(a,3)"}, .screened_once_building = "pad(a,3)"}},
      {"pad(a,1)", {90, {"pad(a,1) pad(b,1)"}}},
      {"pad(a,2)", {.cost = 20, .extensions = {"pad(a,2) pad(b,1)"}, .screened_once_building = "pad(a,1) pad(b,1)"}},
      {"pad(a,3)", {.cost = 95, .screened_once_building = "pad(a,2) pad(b,1)"}},
      {"pad(a,1) pad(b,1)", {.compiles_for_ever = true}},
      {"pad(a,2) pad(b,1)", {30}}};
  EXPECT_THAT(run(),
              ElementsAre("pad(a,1): ok", "pad(a,2): ok", "pad(a,3): ok", "pad(a,2) pad(b,1): ok", "pad(b,1): ok"));
  EXPECT_EQ(lab.built.count("pad(a,2) pad(b,1)"), 1);
}

TEST_F(SearchTest, SharesDoWithoutAStepThatCompilesTooSlowly) {
  const Recipe recipe = parse_recipe("pad(a,1) pad(b,1)");
  lab.scripts = {{"pad(a,1)", {.compiles_for_ever = true}}, {"pad(a,1) pad(b,1)", {25}}};
  limits.recipe = recipe;
  run();
  const std::vector<StepShare> shares = Shares(lab, result.variants).measure(recipe, Seconds(0.05));
  EXPECT_EQ(shares.at(0).gain, std::nullopt);
  EXPECT_EQ(shares.at(1).gain, 4);
}

TEST_F(SearchTest, StopsAtTheMostVariants) {
  lab.scripts["original"].extensions = {"pad(a,1)", "pad(a,2)"};
  lab.scripts["pad(a,1)"] = {50, {"pad(a,1) pad(b,1)", "pad(a,1) pad(b,2)"}};
  limits.most_variants = 3;
  EXPECT_EQ(run().size(), 3);
}

TEST_F(SearchTest, WithoutAGpuTheModelSteers) {
  lab.has_gpu = false;
  lab.scripts = {{"original", {100, {"pad(a,1)", "pad(a,2)"}}},
                 {"pad(a,1)", {60, {"pad(a,1) pad(b,1)"}}},
                 {"pad(a,2)", {150, {"pad(a,2) pad(b,1)"}}}};
  EXPECT_THAT(run(), ElementsAre("pad(a,1): compiled", "pad(a,2): compiled", "pad(a,1) pad(b,1): compiled"));
}

TEST_F(SearchTest, BuildsOnALargeGainBeforeASlowRoundEnds) {
  lab.scripts["pad(a,1)"] = {.cost = 50, .extensions = {"pad(a,1) pad(z,1)"}, .screened_once_building = "pad(e,1)"};
  lab.scripts["original"].extensions = {"pad(a,1)"};
  for (const char* slow : {"pad(b,1)", "pad(c,1)", "pad(d,1)", "pad(e,1)"}) {
    lab.scripts["original"].extensions.emplace_back(slow);
    lab.scripts[slow] = {.cost = 200, .screening = limits.budget / 10};
  }
  run();
  EXPECT_LT(std::ranges::find(lab.screened, "pad(a,1) pad(z,1)"), std::ranges::find(lab.screened, "pad(e,1)"));
}

}  // namespace
}  // namespace autotune::tuner

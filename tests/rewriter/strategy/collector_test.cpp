// What becomes of the steps that a proposer hands in.
#include "rewriter/strategy/collector.h"

#include "tests/rewriter/parsed.h"

namespace autotune::rewriter {
namespace {

using ::testing::HasSubstr;

Proposals proposed(void (*propose)(Survey&)) {
  static const auto kernel = testing::parsed(R"(__global__ void Kernel(float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.x][0] = 1;
  out[threadIdx.x] = tile[threadIdx.x][0];
})");
  return run_proposer(*kernel, {.shape = {.block = {32, 1, 1}}}, kPad, propose);
}

TEST(Collector, KeepsAStepThatApplies) {
  const Proposals result = proposed([](Survey& survey) { survey.propose({{"pad", {"tile", "1"}}}, "why"); });
  ASSERT_EQ(result.proposals.size(), 1U);
  EXPECT_EQ(to_string(result.proposals[0].recipe), "pad(tile,1)");
}

TEST(Collector, DropsAStepWhoseTargetIsGone) {
  EXPECT_TRUE(proposed([](Survey& survey) { survey.propose({{"pad", {"gone", "1"}}}, "why"); }).proposals.empty());
}

TEST(Collector, ReportsAMissingLoopOnlyForTheOriginal) {
  static const auto unroll = [](Survey& survey) { survey.propose({{"unroll", {"k@3", "2"}}}, "why"); };
  const Proposals first = proposed(unroll);
  ASSERT_EQ(first.refusals.size(), 1U);
  EXPECT_EQ(first.refusals[0].rewrite, "unroll");
  EXPECT_EQ(first.refusals[0].place.line, 1);
  EXPECT_THAT(first.refusals[0].reason, HasSubstr("there is no loop k@3"));
  EXPECT_TRUE(proposed([](Survey& survey) { survey.beyond({{"pad", {"tile", "1"}}}, unroll); }).refusals.empty());
}

TEST(Collector, AMistypedStepIsAnError) {
  const auto fails_with = [](void (*propose)(Survey&), const std::string& words) {
    EXPECT_THAT([&] { proposed(propose); }, ::testing::ThrowsMessage<std::logic_error>(HasSubstr(words)));
  };
  fails_with([](Survey& survey) { survey.propose({{"pda", {"tile", "1"}}}, ""); }, "no rewrite named 'pda'");
  fails_with([](Survey& survey) { survey.propose({{"pad", {"tile"}}}, ""); }, "should have the form");
  fails_with([](Survey& survey) { survey.relative_cost({{"pad", {"tile", "one"}}}); }, "should be a number");
  fails_with([](Survey& survey) { survey.refine({{"merge", {"blocks.x", "2"}}}, ""); }, "the axis should be");
}

}  // namespace
}  // namespace autotune::rewriter

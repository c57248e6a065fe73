// A variant that fails costs only itself.
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

class VariantFaults : public FakeGpu {
 protected:
  // pad(tile,4) is tried last, so it shows that the search went on. pad(tile,1) and pad(tile,2) are there to fail.
  VariantFaults() { script.kernels = {{.shared_bytes = padded_by(4), .microseconds_a_block = 0.5}}; }

  void expect_a_win() {
    const ProcessResult result = tune({"--only", "pad", "--budget", "300"});
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, HasSubstr("2.00x faster with pad(tile,4)"));
    EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("tile[32][32 + 4]"));
  }
};

TEST_F(VariantFaults, OneThatIsWrongAndOneThatFaults) {
  script.kernels.push_back({padded_by(1), KernelRule::kWrong, 0.1});
  script.kernels.push_back({padded_by(2), KernelRule::kFault, 0.1});
  expect_a_win();
  EXPECT_EQ(variant("pad(tile,1)")["status"], "wrong");
  EXPECT_EQ(variant("pad(tile,2)")["status"], "fault");
}

TEST_F(VariantFaults, OneThatHangsAndOneThatKillsTheWorker) {
  script.kernels.push_back({padded_by(1), KernelRule::kHang, 0.1});
  script.requests = {{{{"do", "compare"}, {"binary", {{"shared_bytes", padded_by(2)}}}}, RequestRule::kCrash}};
  expect_a_win();
  EXPECT_EQ(variant("pad(tile,1)")["status"], "timeout");
  EXPECT_EQ(variant("pad(tile,2)")["status"], "fault");
  EXPECT_THAT(variant("pad(tile,2)")["detail"], HasSubstr("signal 9"));
}

TEST_F(VariantFaults, OneThatCrashesTheCompiler) {
  script.requests = {{{{"role", "compiler"}, {"source", "tile[32][32 + 1]"}}, RequestRule::kCrash}};
  expect_a_win();
  EXPECT_EQ(variant("pad(tile,1)")["status"], "fault");
}

TEST_F(VariantFaults, OneThatHangsTheCompiler) {
  script.requests = {{{{"role", "compiler"}, {"source", "tile[32][32 + 1]"}}, RequestRule::kHang}};
  expect_a_win();
  EXPECT_NE(variant("pad(tile,1)")["status"], "ok");
}

TEST_F(VariantFaults, AWorkerThatIsKilledAtAnyRequestCostsNothing) {
  for (const nlohmann::json& when :
       std::vector<nlohmann::json>{{{"role", "compiler"}}, {{"do", "load"}}, {{"do", "compare"}}, {{"do", "confirm"}}})
    script.requests.push_back({.when = when, .act = RequestRule::kCrash, .times = 1});
  expect_a_win();
  for (const char* recipe : {"pad(tile,1)", "pad(tile,2)"}) EXPECT_EQ(variant(recipe)["status"], "ok");
  EXPECT_THAT(tool.report()["notes"].dump(), ::testing::Not(HasSubstr("NVRTC")));
}

}  // namespace
}  // namespace autotune::testing

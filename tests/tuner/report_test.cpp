#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/files.h"
#include "tuner/report/console.h"
#include "tuner/report/output_files.h"
#include "tuner/report/text.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class ReportTest : public ::testing::Test {
 protected:
  ReportTest() {
    const rewriter::Recipe padded = rewriter::parse_recipe("pad(tile,1)");
    report.explanation.findings = {
        {{.sites = {{{{"k.cu", 7}, 3, 4, "  tile[x] = 1;"}, "tile", "32 lanes share a bank"}},
          .accesses = {{.name = "tile", .requests = 1}}}}};
    report.search.variants = {
        {.status = Status::kOk, .resources = Resources{20}, .microseconds = runtime::Estimate{200}},
        {.recipe = padded, .status = Status::kOk, .resources = Resources{24}, .microseconds = runtime::Estimate{100}},
        {.recipe = rewriter::parse_recipe("transpose(tile)"),
         .status = Status::kCompileError,
         .detail = "caf\xe9\nmore"}};
    report.search.refusals = {{"vectorize", {"k.cu", 9}, "the stride is not one"}};
    report.finalists = {{.recipe = padded,
                         .diff = {"--- a/k.cu\n"},
                         .confirmation = Finalist::Confirmation{Match::kIdentical, {200}, {100}, {2, 1.9, 2.1, 15}}}};
    report.counters_before = {{"conflicts", "bank conflicts", 5000}, {"local", "local loads", 0}};
    report.counters_after = {{"conflicts", "bank conflicts", 0}, {"local", "local loads", 0}};
  }

  nlohmann::json written() {
    write_outputs(report, out.path());
    return nlohmann::json::parse(read_file(out.path() / "report.json"));
  }

  std::string printed() const {
    std::ostringstream text;
    print_report(text, report, "out/report.html");
    return text.str();
  }

  Report report{.entry = "K", .gpu = "A GPU", .chosen = 0};
  testing::TempFolder out;
};

TEST_F(ReportTest, AWinnerIsWrittenWithItsEvidence) {
  const nlohmann::json json = written();
  EXPECT_EQ(json["format"], 1);
  EXPECT_EQ(json["entry"], "K");
  EXPECT_EQ(json["outcome"], "faster");
  EXPECT_EQ(json["best"]["speedup"]["low"], 1.9);
  EXPECT_EQ(json["findings"][0]["name"], "tile");
  EXPECT_EQ(json["variants"][1]["recipe"], "pad(tile,1)");
  EXPECT_EQ(json["variants"][2]["status"], "compile-error");
  EXPECT_EQ(json["refusals"][0]["line"], 9);
  EXPECT_EQ(json["counters"]["before"]["conflicts"], 5000);
  EXPECT_EQ(read_file(out.path() / "best.diff"), "--- a/k.cu\n");
  EXPECT_FALSE(fs::exists(out.path() / "unmeasured.diff"));
}

TEST_F(ReportTest, BytesThatAreNotUtf8AreReplaced) {
  EXPECT_EQ(written()["variants"][2]["detail"], "caf\xef\xbf\xbd\nmore");
}

TEST_F(ReportTest, WithoutAWinnerTheDiffIsEmpty) {
  report.chosen.reset();
  EXPECT_EQ(written()["outcome"], "unchanged");
  EXPECT_EQ(read_file(out.path() / "best.diff"), "");
  EXPECT_THAT(printed(), HasSubstr("No change"));
}

TEST_F(ReportTest, WithoutAGpuNoSpeedupIsClaimed) {
  report.gpu.reset();
  report.finalists[0].confirmation.reset();
  EXPECT_EQ(written()["outcome"], "unmeasured");
  EXPECT_EQ(read_file(out.path() / "best.diff"), "");
  EXPECT_EQ(read_file(out.path() / "unmeasured.diff"), "--- a/k.cu\n");
  EXPECT_THAT(printed(), Not(HasSubstr("faster")));
}

TEST_F(ReportTest, TheConsoleShowsEachPart) {
  const std::string text = printed();
  EXPECT_THAT(text, HasSubstr("k.cu:7:3: warning: 32 lanes share a bank [bank-conflict]"));
  EXPECT_THAT(text, ContainsRegex("pad.tile,1. +100.0 +2.00x +24 .*\n  original +200.0"));
  EXPECT_THAT(text, HasSubstr("k.cu:9: vectorize: the stride is not one"));
  EXPECT_THAT(text, ContainsRegex("bank conflicts +5,000 +0\n"));
  EXPECT_THAT(text, Not(HasSubstr("local loads")));
  EXPECT_THAT(text, HasSubstr("2.00x faster with pad(tile,1) (95% interval 1.90x to 2.10x)"));
}

TEST_F(ReportTest, TheConsoleSaysWhenFloatsDiffer) {
  report.finalists[0].confirmation->match = Match::kFusedMultiplyAdd;
  EXPECT_THAT(printed(), HasSubstr("--fmad=false"));
}

TEST(Headline, SkipsWarningsBeforeAnError) {
  EXPECT_EQ(headline("k.cu(1): warning: unused\nk.cu(2): error: undefined\n  x = 1;"), "k.cu(2): error: undefined");
  EXPECT_EQ(headline("no end\nafter 3 s"), "no end");
}

TEST_F(ReportTest, TheTableStaysShort) {
  report.search.variants.resize(100, report.search.variants[1]);
  EXPECT_THAT(printed(), HasSubstr("and 90 more in report.json"));
}

}  // namespace
}  // namespace autotune::tuner

// --param, as a whole command.
#include "tests/tuner/fake/fake_build.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class OwnConstants : public FakeBuild {
 protected:
  // A file whose main() has the fake program play plays/N.json.
  ProcessResult tune_file(Words words, const std::string& search = "--only=pad") const {
    tool.folder.write("k.cu", fmt::format(R"(#include <string>
#include <unistd.h>
#ifndef N
#define N 1  // of rounds
#endif
static_assert(N != 4, "too many");
{}int main() {{ execl("{}", "", ("plays/" + std::to_string(N) + ".json").c_str(), nullptr); }}
)",
                                          source, AUTOTUNE_FAKE_PROGRAM));
    words.insert(words.begin(), {"k.cu", "--entry", "Heavy", search});
    return command(words);
  }

  void play(int number, const std::vector<ScriptedLaunch>& played) const {
    tool.folder.write(fmt::format("plays/{}.json", number), nlohmann::json(played).dump());
  }

  std::map<int, std::string> invalidities() const {
    std::map<int, std::string> found;
    const auto file = nlohmann::json::parse(tool.read("out/parameters.json"));
    for (const nlohmann::json& each : file["results"]) found[each["configuration"]["N"]] = each["invalidity"];
    return found;
  }
};

TEST_F(OwnConstants, OfAFileAreSearchedAndThenRewritten) {
  std::vector<ScriptedLaunch> wrong = taking(1, 1);
  wrong[1].copied = "others";
  play(1, launches);
  play(2, taking(50, 100));
  play(3, wrong);
  const ProcessResult result = tune_file({"--param", "N=1,2,3,4,5"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("With N=2 in place of N=1"), HasSubstr("too many")));
  EXPECT_THAT(tool.read("out/best.diff"), AllOf(HasSubstr("+#define N 2  // of rounds\n"), HasSubstr("+ 1]")));
  EXPECT_EQ(tool.report()["parameters"]["speedup"], 2);
  EXPECT_EQ(invalidities(), (std::map<int, std::string>{
                                {1, "correct"}, {2, "correct"}, {3, "correctness"}, {4, "compile"}, {5, "runtime"}}));
}

TEST_F(OwnConstants, AloneMakeADiffThatApplies) {
  script.kernels.clear();
  play(1, launches);
  play(2, taking(50, 100));
  play(3, taking(55, 105));
  const ProcessResult result = tune_file({"--param", "N=2,3", "--apply"});
  EXPECT_THAT(result.output, AllOf(HasSubstr("Trying rewrites with N=3"), Not(HasSubstr("No change"))));
  EXPECT_EQ(tool.report()["outcome"], "faster");
  EXPECT_THAT(tool.read("k.cu"), AllOf(HasSubstr("#define N 2 "), Not(HasSubstr("+ 1]"))));
}

TEST_F(OwnConstants, WithoutRewritesNeedNoFinalists) {
  play(1, launches);
  play(2, taking(50, 100));
  const ProcessResult result = tune_file({"--param", "N=2"}, "--recipe=original");
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.report()["outcome"], "faster");
  EXPECT_TRUE(tool.report()["finalists"].empty());
  EXPECT_THAT(tool.read("out/best.diff"), AllOf(HasSubstr("+#define N 2 "), Not(HasSubstr("+ 1]"))));
}

TEST_F(OwnConstants, ThatAFlagDefinesAreAnError) {
  const ProcessResult result = tune_file({"--param", "N=2,3", "-DN=1"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("comes from the flag -DN=1"));
}

TEST_F(OwnConstants, OfAProjectGoIntoItsOneDiff) {
  tool.folder.write("k.cu", "constexpr int N = 1;\n" + source);
  play_if(R"(N = 2.*Heavy.*\+ 1\])", taking(50, 50));
  play_if("N = 2", taking(50, 100));
  const ProcessResult result = build({"--param", "N=1,2,3"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("The patched program is 3.20x faster"));
  EXPECT_EQ(summary()["kernels"][0]["speedup_in_program"], 2);
  EXPECT_THAT(tool.read("out/best.diff"),
              AllOf(HasSubstr("-constexpr int N = 1;\n+constexpr int N = 2;\n"), HasSubstr("+ 1]")));
  EXPECT_EQ(invalidities().size(), 3);

  EXPECT_EQ(command({"--merge", "--apply"}).status, 0);
  EXPECT_THAT(tool.read("k.cu"), AllOf(HasSubstr("N = 2;"), HasSubstr("+ 1]")));
}

}  // namespace
}  // namespace autotune::testing

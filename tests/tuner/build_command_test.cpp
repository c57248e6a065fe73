// --build: the commands come from a build of a copy, and the gain from running the patched program there.
#include "tests/tuner/fake/fake_build.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kBothPadded = R"(Light.*\+ 1\].*Heavy.*\+ 1\])";
constexpr const char* kLightPadded = R"(Light.*\+ 1\].*Heavy)";
constexpr const char* kHeavyPadded = R"(Heavy.*\+ 1\])";

using BuildCommand = FakeBuild;

TEST_F(BuildCommand, MeasuresThePatchedProgram) {
  play_if(kBothPadded, taking(80, 40));
  const ProcessResult result = build({"--fail-if-faster", "150"});
  EXPECT_EQ(result.status, 3) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("The patched program is 2.86x faster"), Not(HasSubstr("projection"))));
  EXPECT_EQ(summary()["measured"]["results"], "same");
  EXPECT_EQ(summary()["measured"]["original_microseconds"], 800);
  EXPECT_THAT(column(summary(), "speedup_in_program"), ElementsAre(5, 1.25));
  const auto commands = nlohmann::json::parse(tool.read("out/project.build/compile_commands.json"));
  ASSERT_EQ(commands.size(), 1);
  EXPECT_EQ(commands[0]["file"], (tool.folder.path() / "k.cu").string());
  EXPECT_THAT(commands[0]["arguments"], Contains("-DFROM_MAKE"));

  EXPECT_THAT(command({"--merge"}).output, HasSubstr("projection"));
}

TEST_F(BuildCommand, LeavesOutAKernelWhoseGainDoesNotHold) {
  play_if(kHeavyPadded, taking(100, 100));
  const ProcessResult result = build({"--apply"});
  EXPECT_THAT(result.output, AllOf(HasSubstr("is only 1.00x in the program"), HasSubstr("program is 1.60x faster")));
  EXPECT_THAT(column(summary(), "status"), ElementsAre("faster", "left-out"));
  const std::string patched = tool.read("k.cu");
  EXPECT_GT(patched.find("+ 1]"), patched.find("Heavy"));
  EXPECT_NE(patched.find("+ 1]"), std::string::npos);
}

TEST_F(BuildCommand, LeavesOutTheKernelWithWhichTheResultsDiffer) {
  std::vector<ScriptedLaunch> wrong = taking(50, 100);
  wrong[0].copied = "others";
  play_if(kHeavyPadded, wrong);
  play_if(kLightPadded, taking(50, 200));
  build({});
  EXPECT_THAT(column(summary(), "status"), ElementsAre("left-out", "faster"));
  EXPECT_THAT(column(summary(), "reason")[0].get<std::string>(), HasSubstr("copies other results back"));
}

TEST_F(BuildCommand, OffersNothingWithWhichTheProgramFails) {
  std::vector<ScriptedLaunch> failing = taking(50, 100);
  failing[1].how = ScriptedLaunch::kThenFail;
  play_if(R"(\+ 1\])", failing);
  EXPECT_THAT(build({}).output, HasSubstr("exited with status 7, and the original exited with status 0"));
  EXPECT_EQ(tool.read("out/best.diff"), "");
  EXPECT_EQ(summary()["outcome"], "unchanged");
}

TEST_F(BuildCommand, GivesTheProjectionIfOnlyTheUsersTreeBuilds) {
  tool.folder.write("app", fmt::format("#!/bin/sh\nexec {} launches.json", AUTOTUNE_FAKE_PROGRAM));
  permissions(tool.folder.path() / "app", std::filesystem::perms::owner_all);
  const ProcessResult result = build({}, "make && ls .git");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("cannot be built in a copy"), HasSubstr("That is a projection")));
  EXPECT_TRUE(summary()["measured"].is_null());
}

TEST_F(BuildCommand, GivesTheProjectionIfTheProgramIsNotTheBuildsOrFailsInTheCopy) {
  tool.folder.write(".git/HEAD", "");
  for (const auto& [line, cause] : {std::pair{"true", "uses nothing that the build command makes"},
                                    {"test -e .git || exit 9", "in a copy of the project"}}) {
    tool.folder.write("app", fmt::format("#!/bin/sh\n{}\nexec {} launches.json", line, AUTOTUNE_FAKE_PROGRAM));
    permissions(tool.folder.path() / "app", std::filesystem::perms::owner_all);
    const ProcessResult result = build({}, "nvcc -ptx k.cu");
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, AllOf(HasSubstr(cause), HasSubstr("That is a projection")));
  }
}

TEST_F(BuildCommand, SaysWhyItKnowsNoCommand) {
  EXPECT_THAT(build({}, "true").errors, HasSubstr("ran nvcc on none of your files"));
  const ProcessResult result = build({}, "make nothing");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("No rule to make target"));
}

TEST_F(BuildCommand, WithoutAGpuStillBuildsTheDiffAndFindsGeneratedHeaders) {
  tool.folder.write("k.cu", "#include \"config.h\"\n" + source);
  const ProcessResult result =
      build({"--no-gpu"}, "mkdir -p made && echo '// made' > made/config.h && cd made && nvcc -I. -ptx ../k.cu");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("The patched project builds"));
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("+++ b/k.cu"));
}

TEST_F(BuildCommand, ReadsAGeneratedHeaderInPlaceOfAnOlderOneButAfterEarlierFolders) {
  tool.folder.write("k.cu", "#include <config.h>\n#include <own.h>\n" + source);
  tool.folder.write("made/config.h", "#error stale\n");
  tool.folder.write("first/own.h", "");
  const ProcessResult result =
      build({"--no-gpu"}, "echo > made/config.h && echo '#error hidden' > made/own.h && nvcc -Ifirst -Imade -ptx k.cu");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("+++ b/k.cu"));
}

TEST_F(BuildCommand, LeavesARegeneratedHeaderBesideTheNeighbourThatItIncludes) {
  tool.folder.write("k.cu", "#include <own/version.h>\n" + source);
  tool.folder.write("include/own/base.h", "");
  tool.folder.write("include/own/version.h", "#include \"base.h\"\n");
  const ProcessResult result = build({"--no-gpu"}, "echo '// 2' >> include/own/version.h && nvcc -Iinclude -ptx k.cu");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("+++ b/k.cu"));
}

}  // namespace
}  // namespace autotune::testing

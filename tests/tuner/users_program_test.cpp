// What becomes of the user's program and of its data, for one kernel and for all.
#include <sys/stat.h>

#include "tests/tuner/fake/fake_project.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class UsersProgram : public FakeProject {
 protected:
  UsersProgram() {
    std::signal(SIGINT, SIG_DFL);  // a shell that starts the tests in the background has them ignore it
    launches = {{mangled("Light")}};
  }

  // In `steps`, `launch` runs the fake program.
  ProcessResult around(Words words, const std::string& steps) const {
    words.insert(words.end(),
                 {"--", "sh", "-c", "launch() { \"$0\" launches.json; }; " + steps, AUTOTUNE_FAKE_PROGRAM});
    return command(words);
  }

  // Both stop soon after the capture.
  const Words one_kernel{"k.cu", "--entry", "Light", "--explain"};
  const Words all_kernels{"-p", "build", "--all", "--slurm"};
};

TEST_F(UsersProgram, IsLeftToFinishWithAllThatItStarts) {
  tool.settings["TMPDIR"] = tool.folder.path();
  for (const Words& words : {one_kernel, all_kernels}) {
    tool.folder.write("results", "old");
    const ProcessResult result =
        around(words, "launch; sleep 3; echo late > results; setsid sh -c 'sleep 1; echo later >> $TMPDIR/results' &");
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_EQ(tool.read("results"), "late\nlater\n");
    EXPECT_THAT(result.output, AllOf(HasSubstr("waiting for it to finish. Ctrl-C ends it and goes on to tune"),
                                     Not(HasSubstr("was ended"))));
  }
}

TEST_F(UsersProgram, FinishesOnTheSecondRunAndAfterALaunchThatCannotBeCaptured) {
  launches.push_back({.mangled = mangled("Light"), .side = 256});
  EXPECT_THAT(around(one_kernel, "launch").output, HasSubstr("captured launch 2 of the 2 seen"));
  EXPECT_EQ(program_ends(), 2);

  launches.front().how = ScriptedLaunch::kOtherArguments;
  EXPECT_THAT(around(one_kernel, "launch").errors, HasSubstr("side has 2 bytes in the program"));
  EXPECT_EQ(program_ends(), 1);
}

TEST_F(UsersProgram, HasNoLaunchCountedThatOnlyGoesIntoAGraph) {
  launches.insert(launches.begin(), {.mangled = mangled("Light"), .side = 256, .how = ScriptedLaunch::kIntoGraph});
  EXPECT_THAT(around(one_kernel, "launch").output, HasSubstr("captured launch 1 of the 1 seen"));
}

TEST_F(UsersProgram, DecidesWhetherTheCacheIsWarmByItsOwnTimes) {
  // The fake's kernel takes 16 us with a cold cache.
  const auto state_for = [&](double in_program, int times, double warm, Words words = {}) {
    launches = {{mangled("Light"), in_program, times}};
    script.requests = {{{{"plan", {{"warm_l2", true}}}}, RequestRule::kReply, {{"result", {std::vector(15, warm)}}}}};
    words.insert(words.end(), one_kernel.begin(), one_kernel.end());
    words.insert(words.end(), {"--no-cache", "--launch", "out/project.captures/01-Light/launch.toml", "--out", "own"});
    around(all_kernels, "launch");
    return tool.run(words).output;
  };
  EXPECT_THAT(state_for(9, 3, 8), HasSubstr("takes 8.0 us with a warm L2"));
  EXPECT_THAT(state_for(9, 3, 8, {"--l2", "cold"}), HasSubstr("with a cold L2"));
  EXPECT_THAT(state_for(13, 3, 8), HasSubstr("with a cold L2"));
  EXPECT_THAT(state_for(9, 3, 15.9), HasSubstr("with a cold L2"));
  EXPECT_THAT(state_for(9, 1, 8), HasSubstr("with a cold L2"));
}

TEST_F(UsersProgram, HasTheTimeOfEachKernelsLaunchKept) {
  launches = {{mangled("Light"), 50, 3}, {mangled("Heavy"), 20}, {mangled("Heavy"), 700, 1, 256}};
  ASSERT_EQ(around(all_kernels, "launch").status, 0);
  EXPECT_EQ(nlohmann::json::parse(tool.read("out/project.captures/01-Heavy/launch-2/time.json"))["microseconds"], 700);
  EXPECT_EQ(nlohmann::json::parse(tool.read("out/project.captures/02-Light/launch-1/time.json"))["microseconds"], 50);
  ASSERT_EQ(around(one_kernel, "launch").status, 0);
  EXPECT_NEAR(nlohmann::json::parse(tool.read("out/launch.capture/launch-1/time.json"))["microseconds"], 16, 0.01);
}

TEST_F(UsersProgram, GetsCtrlCAndIsNotRunAgainWhileTheToolGoesOn) {
  launches.push_back({.mangled = mangled("Light"), .side = 256});
  for (const Words& words : {one_kernel, all_kernels}) {
    tool.folder.write("results", "old");
    const ProcessResult result =
        around(words, "trap 'echo saved > results; exit' INT; launch; kill -INT $PPID; while :; do sleep 0.1; done");
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, AllOf(HasSubstr("was ended by Ctrl-C"), HasSubstr("not run again")));
    EXPECT_EQ(tool.read("results"), "saved\n");
    EXPECT_EQ(program_runs(), "all\n");
  }
}

TEST_F(UsersProgram, IsEndedByWatchEvenIfItIgnoresTheSignal) {
  Words words = one_kernel;
  words.emplace_back("--watch=3");
  const ProcessResult result = around(words, "launch; trap '' TERM; sleep 3600");
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("so it is killed"));
  EXPECT_THAT(tool.report()["notes"].dump(), HasSubstr("was ended after 3 s by --watch"));
}

TEST_F(UsersProgram, LeavesCapturesThatOnlyItsOwnerCanReadAndGitIgnores) {
  const mode_t mask = umask(0);
  const fs::path& folder = tool.folder.path();
  ASSERT_EQ(run_program({"git", "init"}, {folder}).status, 0);
  for (const auto& [words, name] : {std::pair(one_kernel, "launch.capture"), {all_kernels, "project.captures"}}) {
    // The program itself looks while the capture is still a draft.
    const ProcessResult result =
        around(words, "launch; find out -name 'region-*' -perm 600 > early; git status -s -uall > early-status");
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(tool.read("early"), HasSubstr(std::string("drafts/") + name));
    EXPECT_THAT(tool.read("early-status"), AllOf(HasSubstr("k.cu"), Not(HasSubstr(name))));
    EXPECT_EQ(fs::status(folder / "out" / name).permissions(), fs::perms::owner_all);
    EXPECT_EQ(run_program({"find", "out", "-path", "*/launch-1*", "-perm", "/077"}, {folder}).output, "");
    EXPECT_THAT(run_program({"git", "status", "-s", "-uall"}, {folder}).output, Not(HasSubstr(name)));
  }
  umask(mask);
}

TEST_F(UsersProgram, HasAllOfAMappedBufferCaptured) {
  launches.front().mappings = 8;
  ASSERT_EQ(around(one_kernel, "launch").status, 0);
  EXPECT_EQ(tool.read("out/launch.capture/launch-1/region-0.bin").size(), 2 * sizeof(float) * 128 * 128);
}

}  // namespace
}  // namespace autotune::testing

#include "tuner/system/workspace.h"

#include <gmock/gmock.h>

#include <csignal>
#include <system_error>

#include "tests/support/files.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kAmple{300};

// A child whose own child holds on to the channel, which therefore closes only when both are dead.
Command family_holding(const Channel& channel) {
  return {.words = {"sh", "-c", "sleep 3600 & printf '\\0\\0\\0\\0\\0\\0\\0\\0' >&3; wait"}, .channel = &channel};
}

bool closes(const Channel& channel) { return channel.wait(kAmple) && !channel.receive(); }

TEST(Workspace, PassesWordsAsTheyAreAndCollectsTheOutput) {
  const testing::TempFolder parent;
  Workspace workspace(parent.path());
  EXPECT_EQ(workspace.run({{"echo", "$HOME; *"}}, kAmple).output, "$HOME; *\n");
  EXPECT_THAT(workspace.run({{"printenv", "TMPDIR"}}, kAmple).output, ::testing::StartsWith(parent.path()));
  EXPECT_EQ(workspace.run({{"false"}}, kAmple).exit->describe(), "exited with status 1");
  EXPECT_THROW(workspace.run({{parent.path() / "absent"}}, kAmple), std::system_error);
}

TEST(Workspace, RemovesItsFolder) {
  const testing::TempFolder parent;
  {
    Workspace workspace(parent.path());
    write_file(workspace.fresh_path("deep") / "file", "x");
    EXPECT_FALSE(fs::is_empty(parent.path()));
  }
  EXPECT_TRUE(fs::is_empty(parent.path()));
}

TEST(Workspace, RemovesTheFolderOfARunThatWasLostDaysAgo) {
  const testing::TempFolder parent;
  for (const char* name : {"run-lost", "run-going", "results"}) parent.write(fs::path(name) / "file", "");
  for (const char* name : {"run-lost", "results"})
    fs::last_write_time(parent.path() / name, fs::file_time_type::clock::now() - std::chrono::days(4));
  const Workspace workspace(parent.path());
  EXPECT_FALSE(fs::exists(parent.path() / "run-lost"));
  EXPECT_TRUE(fs::exists(parent.path() / "run-going"));
  EXPECT_TRUE(fs::exists(parent.path() / "results"));
}

TEST(Workspace, AProcessTakesItsChildrenWithIt) {
  const testing::TempFolder parent;
  Workspace workspace(parent.path());
  auto [ours, theirs] = Channel::connected_pair();
  auto process = workspace.start(family_holding(theirs));
  theirs.close();
  ASSERT_EQ(ours.receive(), "");
  process.reset();
  EXPECT_TRUE(closes(ours));
}

TEST(WorkspaceDeathTest, NothingOutlivesAToolThatIsKilled) {
  const testing::TempFolder parent;
  auto ends = Channel::connected_pair();
  const auto tool = [&] {
    Workspace workspace(parent.path());
    const auto process = workspace.start(family_holding(ends.second));
    ends.first.receive();
    std::raise(SIGKILL);
  };
  // The janitor inherits the pipe that the death test reads to its end, so this returns once the janitor is done.
  EXPECT_EXIT(tool(), ::testing::KilledBySignal(SIGKILL), "");
  ends.second.close();
  EXPECT_TRUE(closes(ends.first));
  EXPECT_TRUE(fs::is_empty(parent.path()));
}

}  // namespace
}  // namespace autotune::tuner

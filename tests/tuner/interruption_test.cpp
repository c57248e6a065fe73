// A run that is interrupted or killed. The 2 s within which it stops are measured by scripts/benchmark-faults.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// A pipe that the tool and all its descendants inherit, so that it closes only when they are all gone.
class Lifeline {
 public:
  Lifeline() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    ours_ = ends[0];
    theirs_ = fcntl(ends[1], F_DUPFD, 100);
    close(ends[1]);
  }
  ~Lifeline() { close(ours_); }

  bool all_are_gone(int within_milliseconds = 0) const {
    close(theirs_);
    pollfd watched{.fd = ours_};
    return poll(&watched, 1, within_milliseconds) == 1;
  }

 private:
  int ours_ = -1;
  int theirs_ = -1;
};

class Interruption : public FakeGpu {
 protected:
  // A shell that starts the tests in the background has them ignore it.
  Interruption() { std::signal(SIGINT, SIG_DFL); }

  // The request is never answered, so only the signal can end the run.
  ProcessResult stop_at(const json& request, int signal, int after = 0) {
    script.requests = {{.when = request, .act = RequestRule::kSignalTool, .signal = signal, .after = after}};
    const ProcessResult result = tune({"--only", "pad", "--budget", "300"});
    expect_clean_stop(result, signal);
    script.requests.clear();
    return result;
  }

  void expect_clean_stop(const ProcessResult& result, int signal) const {
    EXPECT_EQ(result.status, 128 + signal) << result.errors;
    EXPECT_TRUE(lifeline.all_are_gone(signal == SIGKILL ? 300'000 : 0));
    EXPECT_FALSE(tool.has_scratch_files());
    EXPECT_FALSE(exists(tool.folder.path() / "out/best.diff"));
    EXPECT_FALSE(exists(tool.folder.path() / "out/report.json"));
  }

  Lifeline lifeline;
};

TEST_F(Interruption, WhileBuildingItKeepsTheEarlierResults) {
  leave_earlier_results();
  EXPECT_THAT(stop_at({{"role", "compiler"}}, SIGINT).output,
              AllOf(HasSubstr("Interrupted. No variant had been tried"), HasSubstr("out/earlier-results")));
  EXPECT_EQ(tool.read("out/earlier-results/best.diff"), kEarlierDiff);
}

TEST_F(Interruption, WhileTheProgramRunsItEndsEvenAProcessInAnotherSession) {
  // The inner shell signals only once it has left the program's process group.
  const ProcessResult result = run({"--", "sh", "-c", "setsid sh -c \"kill -TERM $PPID; sleep 3600\" & sleep 3600"});
  expect_clean_stop(result, SIGTERM);
  EXPECT_THAT(result.output, HasSubstr("Interrupted."));
  EXPECT_FALSE(exists(tool.folder.path() / "out"));
}

TEST_F(Interruption, InTheFinalsTheBestIsUnconfirmed) {
  EXPECT_THAT(stop_at({{"do", "confirm"}}, SIGINT).output,
              AllOf(HasSubstr("Best so far, of 3 tried: pad(tile,1), 2.00x in screening. That is unconfirmed"),
                    HasSubstr("--recipe 'pad(tile,1)'"), Not(HasSubstr("+++"))));
}

TEST_F(Interruption, AfterTheFinalsItShowsTheConfirmedDiff) {
  // The first profile is the search's.
  EXPECT_THAT(stop_at({{"do", "profile"}}, SIGHUP, 1).output,
              AllOf(HasSubstr("+  __shared__ float tile[32][32 + 1];"), HasSubstr("confirmed as 2.00x faster")));
}

TEST_F(Interruption, ARunThatIsKilledInTheSearchResumes) {
  // By the time of the third variant's turn on the GPU, whichever it is, two have been screened.
  script.requests = {{.when = {{"do", "compare"}}, .act = RequestRule::kSignalTool, .signal = SIGKILL, .after = 2}};
  expect_clean_stop(tune({"--only", "pad", "--budget", "300"}), SIGKILL);

  script.requests.clear();
  const ProcessResult result = tune({"--only", "pad", "--budget", "300"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("From the cache"), HasSubstr("2.00x faster with pad(tile,1)")));
  EXPECT_EQ(requests({{"role", "compiler"}}), 0);
  EXPECT_EQ(requests({{"do", "time"}, {"inputs", {{"resized", nullptr}}}}), 1);
}

}  // namespace
}  // namespace autotune::testing

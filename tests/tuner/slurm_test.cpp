// The job array, on a real slurmctld and slurmd. The commands are those that the tool prints, run by a shell.
#include <gmock/gmock.h>

#include "tests/tuner/project_files.h"
#include "tests/tuner/slurm_cluster.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class JobArray : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string missing = SlurmCluster::missing_program(); !missing.empty())
      GTEST_SKIP() << missing << " is not installed; Debian has it in slurmctld, slurmd, slurm-client or munge";
    cluster.emplace();
    tool.settings.merge(cluster->environment());
    tool.settings["PATH"] = tool.program.parent_path().string() + ":" + std::getenv("PATH");
  }

  // The indented line of `output` that starts with `start`, with `flags` after its first word.
  ProcessResult type(const std::string& output, const std::string& start, const std::string& flags = "") const {
    const std::size_t at = output.find("\n  " + start) + 3;
    std::string line = output.substr(at, output.find('\n', at) - at);
    EXPECT_TRUE(line.starts_with(start)) << output;
    line.insert(line.find(' '), " " + flags);
    return run_program({"sh", "-c", line}, {tool.folder.path(), tool.settings});
  }

  std::string submit(const std::string& output, const std::string& flags) const {
    const ProcessResult result = type(output, "sbatch", "--parsable --partition=tuning " + flags);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output.substr(0, result.output.find('\n'));
  }

  int attempts_at(const std::string& task) const {
    return static_cast<int>(std::ranges::count_if(
        fs::directory_iterator(tool.folder.path() / out / "project.tasks"),
        [&](const fs::path& path) { return path.filename().string().starts_with(task + ".attempt-"); }));
  }

  std::vector<nlohmann::json> statuses() const {
    return column(nlohmann::json::parse(tool.read(out + "/project.json")), "status");
  }

  Tool tool;
  std::optional<SlurmCluster> cluster;
  std::string out = "it's $(touch oops) `touch oops` 100%j \"out\"";
};

TEST_F(JobArray, SurvivesTasksThatFailAreRequeuedOrRunTwice) {
  tool.folder.write("a.cu", transpose_kernel("__global__ void A") + transpose_kernel("__global__ void B"));
  tool.folder.write("c.cu", "static_assert(sizeof(NOTE) == 12);\n" + transpose_kernel("__global__ void C"));
  write_build(tool.folder, {"a.cu", "c.cu"});
  const ProcessResult plan = tool.run(
      {"-p", "build", "--all", "--slurm", "--no-gpu", "--only", "pad", "-DNOTE=\"it's $HOME;\"", "--out", out});
  ASSERT_EQ(plan.status, 0) << plan.errors;

  // The first finishes, the second has nowhere to put its scratch files, and the third is killed as it works.
  submit(plan.output, "--array=1");
  submit(plan.output, "--array=2 --export=ALL,XDG_CACHE_HOME=/dev/null");
  const std::string doomed = submit(plan.output, "--array=3 --cpus-per-task=1");
  cluster->wait_until("task 3 works", [&] { return attempts_at("03-C") > 0; });
  cluster->run({"scancel", "--full", "--signal=KILL", doomed});
  cluster->wait_for_all_jobs();
  const ProcessResult partial = type(plan.output, "cuda-autotune --merge");
  EXPECT_EQ(partial.status, 1) << partial.errors;
  EXPECT_THAT(partial.output, HasSubstr("sbatch --array=2,3 "));
  EXPECT_THAT(statuses(), ElementsAre("unmeasured", "missing", "missing"));
  const std::string first_report = tool.read(out + "/project.tasks/01-A/report.json");

  // Task 2 is requeued as it works. Slurm would let it wait for two minutes.
  const std::string requeued = submit(plan.output, "--array=2") + "_2";
  cluster->wait_until("task 2 works", [&] { return attempts_at("02-B") > 0; });
  ASSERT_EQ(cluster->run({"scontrol", "requeue", requeued}).status, 0);
  cluster->wait_until("task 2 is pending",
                      [&] { return cluster->run({"squeue", "--noheader", "--format=%T"}).output == "PENDING\n"; });
  cluster->run({"scontrol", "update", "JobId=" + requeued, "StartTime=now"});

  // Meanwhile the missing ones are submitted, and so is the whole array.
  submit(partial.output, "--cpus-per-task=1");
  submit(plan.output, "--cpus-per-task=1");
  cluster->wait_for_all_jobs();
  const ProcessResult whole = type(plan.output, "cuda-autotune --merge");
  EXPECT_EQ(whole.status, 0) << whole.output << whole.errors;
  EXPECT_THAT(statuses(), ElementsAre("unmeasured", "unmeasured", "unmeasured"));
  EXPECT_EQ(tool.read(out + "/project.tasks/01-A/report.json"), first_report);
  EXPECT_EQ(attempts_at("02-B"), 0);
  EXPECT_EQ(tool.read(out + "/best.diff"), "");
  EXPECT_THAT(tool.read(out + "/unmeasured.diff"), AllOf(HasSubstr("a/a.cu"), HasSubstr("a/c.cu")));
  EXPECT_EQ(run_program({"git", "apply", out + "/unmeasured.diff"}, {tool.folder.path()}).status, 0);
  EXPECT_FALSE(exists(tool.folder.path() / "oops"));
}

}  // namespace
}  // namespace autotune::testing

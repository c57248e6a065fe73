// --all from the program to the diff, and what tasks and merges make of failures.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <sstream>

#include "tests/tuner/fake/fake_project.h"
#include "tuner/project/summary.h"
#include "tuner/project/task_slots.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

using WholeProject = FakeProject;

int paddings_in(const std::string& text) {
  const std::regex padded(R"(tile\[32\]\[(33|32 \+ 1)\])");
  return static_cast<int>(std::distance(std::sregex_iterator(text.begin(), text.end(), padded), {}));
}

TEST(ProjectSummary, ShortensALongNameWhereInstancesAgree) {
  tuner::Plan plan;
  plan.profile.kernels = {{.name = "library::for_each_cell_in_a_range_of_rows<advect_momentum_lambda12>"}};
  std::ostringstream out;
  tuner::print_summary(out, {.plan = &plan, .kernels = {{.kernel = plan.profile.kernels.data()}}});
  EXPECT_THAT(out.str(), HasSubstr("library::for_ea...rows<advect_momentum_lambda12>"));
}

TEST(TaskSlots, TheNextTaskStartsOnceASearchIsOver) {
  using Ages = std::vector<tuner::Seconds>;
  const tuner::Seconds budget(15);
  const tuner::Seconds young(10);
  const tuner::Seconds old(30);
  const tuner::TaskSlots usual(0, 16, budget);
  EXPECT_TRUE(usual.has_room(Ages{young}));
  EXPECT_FALSE(usual.has_room(Ages{young, young}));
  EXPECT_TRUE(usual.has_room(Ages{old, old, young}));
  EXPECT_FALSE(usual.has_room(Ages{old, old, old, old}));
  EXPECT_FALSE(tuner::TaskSlots(2, 16, budget).has_room(Ages{old, old}));
  EXPECT_FALSE(tuner::TaskSlots(0, 4, budget).has_room(Ages{old}));
}

TEST_F(WholeProject, TunesKernelsSideBySide) {
  script.requests = {{.when = {{"do", "profile"}}, .reply = {{"result", nlohmann::json::array()}}}};
  const ProcessResult result = all({"--at-once", "2"});
  ASSERT_EQ(result.status, 0) << result.output << result.errors;
  EXPECT_LT(result.output.find("Tuning 2 of 2: Light"), result.output.find("x faster"));
  EXPECT_THAT(result.output, AllOf(HasSubstr("  Heavy: 2.00x faster"), HasSubstr("  Light: 2.00x faster")));
  EXPECT_THAT(column(summary(), "recipe"), ElementsAre("pad(tile,1)", "pad(tile,1)"));
}

TEST_F(WholeProject, WritesOneDiffAndProjectsTheGain) {
  script.requests = {{.when = {{"do", "profile"}}, .reply = {{"result", nlohmann::json::array()}}}};
  launches.push_back({"sm90_gemm", 200});
  const ProcessResult result = all({"--fail-if-faster", "70"});
  ASSERT_EQ(result.status, 0) << result.output << result.errors;
  EXPECT_LT(result.output.find("Tuning 1 of 2: Heavy"), result.output.find("Tuning 2 of 2: Light"));
  EXPECT_THAT(result.output, AllOf(HasSubstr("Projected GPU time: 0.600 ms in place of 1.000 ms"),
                                   HasSubstr("To apply: patch -p1 < out/best.diff")));
  EXPECT_EQ(summary()["format"], 1);
  EXPECT_THAT(column(summary(), "status"), ElementsAre("faster", "faster", "no-source"));
  EXPECT_THAT(column(summary(), "recipe"), ElementsAre("pad(tile,1)", "pad(tile,1)", nullptr));
  EXPECT_THAT(column(summary(), "share"), ElementsAre(0.6, 0.2, 0.2));
  EXPECT_NEAR(summary()["projected_speedup"].get<double>(), 1 / 0.6, 1e-3);
  EXPECT_EQ(tool.read("k.cu"), source);
  const std::string diff = tool.read("out/best.diff");
  EXPECT_EQ(run_program({"git", "apply", "--check", "out/best.diff"}, {tool.folder.path()}).status, 0);

  // The program's data is the same, so nothing is measured again.
  EXPECT_EQ(all({"--fail-if-faster", "60", "--apply"}).status, 3);
  const std::string log = tool.read("out/project.tasks/01-Heavy/log.txt");
  EXPECT_TRUE(has_only_cached_work(log)) << log;
  EXPECT_EQ(paddings_in(tool.read("k.cu")), 2);
  EXPECT_FALSE(has("out/earlier-results"));

  const ProcessResult late = command({"--merge"});
  EXPECT_EQ(late.status, 1);
  EXPECT_THAT(late.output, HasSubstr("k.cu has been edited"));
  EXPECT_EQ(tool.read("out/best.diff"), diff);
}

TEST_F(WholeProject, KeepsAWinnerFromALaunchOfTheProgramOnWhichItLoses) {
  tool.folder.write("k.cu", source + "void run(float* p, dim3 grid) { Heavy<<<grid, dim3(32, 32)>>>(p, p, 64); }\n");
  launches = {{mangled("Heavy"), 200, 1, 512}, {mangled("Heavy"), 50, 1, 256}};
  script.requests = {{.when = {{"do", "time"}, {"inputs", {{"capture", "launch-2"}}}},
                      .reply = {{"result", {std::vector(3, 10.0), std::vector(3, 20.0)}}}}};
  const ProcessResult result = all({});
  ASSERT_EQ(result.status, 0) << result.output << result.errors;
  EXPECT_THAT(summary()["kernels"][0]["recipe"], HasSubstr("at-least(y-threads,448)"));
  EXPECT_THAT(tool.read("out/best.diff"),
              AllOf(HasSubstr("Heavy_launch(grid"), HasSubstr("size_t(grid.y) * block.y >= 448")));
}

TEST_F(WholeProject, AKernelThatFailsBesideAnotherIsTriedAlone) {
  launches.back().side = 1024;
  script.largest_allocation = 4 << 20;
  const ProcessResult result = all({"--at-once", "2"});
  EXPECT_THAT(result.output, HasSubstr("Tuning again, alone: Heavy"));
  EXPECT_THAT(column(summary(), "status"), ElementsAre("failed", "faster"));
}

TEST_F(WholeProject, OneKernelsFailureLosesNoOtherAndIsMendedAlone) {
  launches.back().side = 1024;
  script.largest_allocation = 4 << 20;
  const ProcessResult result = all({"--apply"});
  EXPECT_EQ(result.status, 1) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("Nothing was applied"), HasSubstr("cuda-autotune --task 1 --out out")));
  EXPECT_THAT(column(summary(), "status"), ElementsAre("failed", "faster"));
  EXPECT_THAT(summary()["kernels"][0]["reason"].get<std::string>(), HasSubstr("memory"));
  EXPECT_EQ(summary()["complete"], false);
  EXPECT_EQ(paddings_in(tool.read("out/best.diff")), 1);
  EXPECT_EQ(tool.read("k.cu"), source);

  script.largest_allocation = SIZE_MAX;
  EXPECT_EQ(command({"--task", "1"}).status, 0);
  EXPECT_FALSE(has("out/project.tasks/01-Heavy.failed"));
  EXPECT_THAT(command({"--task", "2"}).output, HasSubstr("already done"));
  EXPECT_THAT(command({"--task", "3"}).errors, HasSubstr("there is no task 3"));
  EXPECT_EQ(command({"--merge", "--apply"}).status, 0);
  EXPECT_EQ(paddings_in(tool.read("k.cu")), 2);
}

TEST_F(WholeProject, AnEditCostsOnlyTheKernelsOfItsUnit) {
  const std::string heavy = transpose_kernel("__global__ void Heavy");
  tool.folder.write("k.cu", heavy);
  tool.folder.write("light.cu", transpose_kernel("__global__ void Light"));
  write_build(tool.folder, {"k.cu", "light.cu"});
  ASSERT_EQ(all({"--slurm"}).status, 0);
  script.requests = {{.when = {{"role", "gpu"}}, .act = RequestRule::kEditFile, .file = tool.folder.path() / "k.cu"}};
  EXPECT_THAT(command({"--task", "1"}).output, HasSubstr("k.cu was edited while it ran"));
  script.requests.clear();
  EXPECT_THAT(command({"--task", "1"}).errors, HasSubstr("k.cu has been edited since"));
  EXPECT_EQ(command({"--task", "2"}).status, 0);

  EXPECT_EQ(command({"--merge"}).status, 1);
  EXPECT_THAT(column(summary(), "status"), ElementsAre("stale", "faster"));
  EXPECT_THAT(tool.read("out/best.diff"), AllOf(HasSubstr("a/light.cu"), Not(HasSubstr("a/k.cu"))));

  tool.folder.write("k.cu", heavy);
  tool.folder.write("out/project.tasks/02-Light/report.json", "{\"format\": 1, \"ent");
  EXPECT_THAT(command({"--merge"}).output, HasSubstr("sbatch --array=1,2 out/project.tasks/array.sbatch"));
  EXPECT_THAT(command({"--task", "2"}).output, AllOf(HasSubstr("2.00x faster"), Not(HasSubstr("already"))));
}

TEST_F(WholeProject, AMergeAfterApplyingKeepsTheDiffThatUndoesIt) {
  tool.folder.write("k.cu", transpose_kernel("__global__ void Heavy"));
  tool.folder.write("light.cu", "__global__ void Light(float* out, const float* in, int n) { *out = *in; }");
  write_build(tool.folder, {"k.cu", "light.cu"});
  ASSERT_EQ(all({"--apply"}).status, 0);
  const std::string diff = tool.read("out/best.diff");
  EXPECT_THAT(diff, HasSubstr("a/k.cu"));
  EXPECT_THAT(tool.read("out/project.tasks/01-Heavy/log.txt"), HasSubstr("01-Heavy/report.html"));

  EXPECT_THAT(command({"--merge"}).output, HasSubstr("nothing was merged"));
  EXPECT_EQ(tool.read("out/best.diff"), diff);

  std::filesystem::remove(tool.folder.path() / "out/best.diff");
  EXPECT_EQ(command({"--merge"}).status, 1);
  EXPECT_THAT(column(summary(), "status"), ElementsAre("stale", "unchanged"));
}

TEST_F(WholeProject, AUnitWhoseFlagsCannotBeReadCostsOnlyItsOwnKernels) {
  tool.folder.write("build/compile_commands.json", R"([{"directory": "..", "file": "k.cu", "command": "nvcc -c k.cu"},
      {"directory": "..", "file": "host.cpp", "command": "c++ --options-file gone.rsp host.cpp"},
      {"directory": "..", "file": "odd.cu", "command": "nvcc --options-file lost.rsp odd.cu"}])");
  const ProcessResult result = all({"--slurm"});
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("task 2: Light"), HasSubstr("lost.rsp"), Not(HasSubstr("gone.rsp"))));
}

TEST_F(WholeProject, ATaskThatNeedsAGpuFailsWithoutOne) {
  ASSERT_EQ(all({"--slurm"}).status, 0);
  tool.settings["FAKE_GPU_COUNT"] = "0";
  const ProcessResult result = command({"--task", "1"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, HasSubstr("it could time nothing. No GPU"));
  EXPECT_THAT(all({"--slurm"}).errors, HasSubstr("capturing needs a GPU"));
}

TEST_F(WholeProject, OnlyACompleteMeasuredRunRemovesMeasuredDiffs) {
  launches.pop_back();
  ASSERT_EQ(all({}).status, 0);
  const std::string diff = tool.read("out/best.diff");
  ASSERT_EQ(paddings_in(diff), 1);

  EXPECT_EQ(all({"--no-gpu", "--slurm"}).status, 0);
  EXPECT_EQ(command({"--task", "1"}).status, 0);
  EXPECT_THAT(command({"--merge"}).output, HasSubstr("best.diff is not from this run"));
  EXPECT_EQ(tool.read("out/best.diff"), diff);
  EXPECT_EQ(paddings_in(tool.read("out/earlier-results/project.tasks/01-Light/best.diff")), 1);

  launches.push_back({mangled("Heavy"), 900, 1, 1024});
  script.largest_allocation = 4 << 20;
  EXPECT_EQ(all({}).status, 1);
  EXPECT_EQ(tool.read("out/earlier-results/best.diff"), diff);

  launches.pop_back();
  EXPECT_EQ(all({}).status, 0);
  EXPECT_FALSE(has("out/earlier-results"));
}

TEST_F(WholeProject, ReplacesNoTaskOrCaptureThatWasEdited) {
  ASSERT_EQ(all({"--slurm"}).status, 0);
  for (const std::string file : {"out/project.tasks/array.sbatch", "out/project.captures/01-Heavy/launch.toml"}) {
    const std::string text = tool.read(file);
    tool.folder.write(file, text + "# mine\n");
    EXPECT_THAT(all({"--slurm"}).errors, HasSubstr("would replace " + file));
    EXPECT_EQ(program_runs(), "");
    EXPECT_EQ(tool.read(file), text + "# mine\n");
    tool.folder.write(file, text);
  }
  tool.folder.write("out/project.tasks/01-Heavy.attempt-0123456789abcdef/log.txt", "killed");
  EXPECT_EQ(all({"--slurm"}).status, 0);
}

TEST_F(WholeProject, AnInterruptionEndsTheTaskAndClearsUp) {
  script.requests = {{.when = {{"role", "gpu"}}, .act = RequestRule::kHang}};
  set_scripts();
  const char* steps = R"("$0" -p build --all --out out -- "$1" launches.json &
                         until grep -q '"role":"gpu"' "$2" || ! kill -0 $!; do sleep 0.1; done; kill $!; wait $!)";
  const ProcessResult result =
      run_program({"sh", "-c", steps, tool.program, AUTOTUNE_FAKE_PROGRAM, home.path() / kRequestLog},
                  {tool.folder.path(), tool.settings});
  EXPECT_EQ(result.status, 128 + SIGTERM) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("Interrupted."));
  EXPECT_FALSE(tool.has_scratch_files());
  const std::filesystem::directory_iterator left(tool.folder.path() / "out/project.tasks");
  EXPECT_EQ(std::distance(left, {}), 2) << "the plan and the ledger";
  EXPECT_THAT(command({"--merge"}).output, HasSubstr("missing or failed: 1, 2"));
}

TEST_F(WholeProject, LeavesAFolderAloneThatARunOrATaskIsUsing) {
  tool.folder.write("out/best.diff", "earlier");
  tool.folder.write("out/project.tasks/plan.json", R"({"format": 2})");
  for (const auto& [folder, words] :
       {std::pair("out", "another run"), {"out/project.tasks", "a task is still running"}}) {
    const int lock = open((tool.folder.path() / folder).c_str(), O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_SH);
    EXPECT_THAT(all({}).errors, HasSubstr(words));
    close(lock);
  }
  EXPECT_THAT(command({"--merge"}).errors, HasSubstr("it has format 2"));
  EXPECT_EQ(tool.read("out/best.diff"), "earlier");
}

}  // namespace
}  // namespace autotune::testing

// Faults of the machine and of what else happens on it. Each gets a message that names it, and loses nothing.
#include <future>

#include "runtime/toolkit.h"
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class MachineFaults : public FakeGpu {
 protected:
  MachineFaults() { leave_earlier_results(); }

  ProcessResult pad(std::vector<std::string> words = {}) const {
    words.insert(words.begin(), {"--recipe", "pad(tile,1)"});
    return tune(words);
  }

  ProcessResult pad_without_room_for(const std::string& part_of_path, const std::vector<std::string>& words = {}) {
    tool.settings["LD_PRELOAD"] = AUTOTUNE_FULL_DISK;
    tool.settings["FULL_DISK"] = part_of_path;
    return pad(words);
  }

  void expect_failure(const ProcessResult& result, const ::testing::Matcher<std::string>& message) const {
    EXPECT_EQ(result.status, 1) << result.output;
    EXPECT_THAT(result.errors, message);
    EXPECT_THAT(result.output, HasSubstr("out/earlier-results"));
    EXPECT_EQ(tool.read("out/earlier-results/best.diff"), kEarlierDiff);
    EXPECT_FALSE(exists(tool.folder.path() / "out/best.diff"));
  }
};

TEST_F(MachineFaults, TooLittleGpuMemory) {
  expect_failure(pad({"--arg=in={count=4000000000}"}),
                 HasSubstr("too little memory (17179.9 MB). Tuning needs three copies of the launch's 16000.1 MB"));

  script.largest_allocation = 1 << 20;
  expect_failure(pad({"--arg=in={count=1000000}"}), AllOf(HasSubstr("too little free memory"), HasSubstr("4.1 MB")));

  // The original's local memory is reserved as it is launched.
  script.requests = {{.when = {{"do", "baseline"}}, .reply = {{"error", "launching: out of memory"}, {"status", 3}}}};
  expect_failure(pad(), HasSubstr("too little free memory"));

  script.requests.clear();
  EXPECT_THAT(pad().output, HasSubstr("2.00x faster"));
}

TEST_F(MachineFaults, ADriverForCuda12ServesOnlyThatToolkit) {
  script.driver_version = 12040;
  const bool is_enough = runtime::Toolkit::find().version() < 13000;
  EXPECT_THAT(pad().output, HasSubstr(is_enough ? "2.00x faster" : "update it to one for CUDA 13.0"));
}

TEST_F(MachineFaults, ADriverThatIsTooOldIsNamed) {
  script.driver_version = 12020;
  const auto names_it = AllOf(HasSubstr("driver is too old: it is for CUDA 12.2"), Not(HasSubstr("No GPU")));
  const ProcessResult result = pad();
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, names_it);
  EXPECT_EQ(tool.read("out/best.diff"), kEarlierDiff);
  EXPECT_THAT(pad({"--device", "0"}).errors, names_it);
  EXPECT_THAT(pad({"--fail-if-faster", "5"}).errors, names_it);
  EXPECT_THAT(tool.run({"--version"}).output, names_it);
}

TEST_F(MachineFaults, TheSanitizerHasTheGpuToItself) {
  namespace fs = std::filesystem;
  const runtime::Toolkit real = runtime::Toolkit::find();
  const auto write_script = [&](const std::string& name, const std::string& text) {
    fs::permissions(home.write("cuda/bin/" + name, "#!/bin/sh\n" + text), fs::perms::owner_all);
  };
  const std::string programs = real.nvcc().parent_path();
  write_script("nvcc", "PATH='" + programs + "':$PATH exec nvcc \"$@\"\n");
  // As in exclusive-process mode, it fails while the tool has a GPU worker.
  write_script("compute-sanitizer", R"(for id in $(cat /proc/$PPID/task/*/children); do
      tr '\0' '\n' < /proc/$id/cmdline | grep -qx gpu && echo 'the GPU is busy' && exit 1
    done
    echo '========= ERROR SUMMARY: 0 errors')");
  for (const fs::path& part : fs::directory_iterator(real.root))
    if (part.filename() != "bin") fs::create_symlink(part, home.path() / "cuda" / part.filename());
  tool.settings["PATH"] = (home.path() / "cuda/bin:").string() + std::getenv("PATH");

  const ProcessResult result = pad({"--sanitize"});
  EXPECT_THAT(result.output,
              AllOf(HasSubstr("2.00x faster"), HasSubstr("a run under memcheck"), Not(HasSubstr("did not finish"))))
      << result.errors;
}

TEST_F(MachineFaults, AFullDiskIsNotBlamedOnTheCode) {
  expect_failure(pad_without_room_for("/cuda-autotune/run-"),
                 AllOf(HasSubstr("No space left"), Not(HasSubstr("cannot compile"))));
  expect_failure(pad_without_room_for("region-"), HasSubstr("No space left"));
}

TEST_F(MachineFaults, AFullDiskAtTheEndLosesNoResult) {
  const ProcessResult unwritten = pad_without_room_for("report.json");
  expect_failure(unwritten, AllOf(HasSubstr("report.json"), HasSubstr("No space left")));
  EXPECT_THAT(unwritten.output, HasSubstr("+  __shared__ float tile[32][32 + 1];"));

  const ProcessResult unapplied = pad_without_room_for(tool.folder.path() / "k.cu", {"--apply"});
  EXPECT_EQ(unapplied.status, 1);
  EXPECT_THAT(unapplied.errors, HasSubstr("No space left"));
  EXPECT_EQ(requests({{"do", "time"}}), 0);
  EXPECT_EQ(tool.read("k.cu"), kernel);
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("tile[32][32 + 1]"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(tool.folder.path()), {}), 2);
}

TEST_F(MachineFaults, ACacheThatCannotBeWrittenCostsOnlyTime) {
  const ProcessResult result = pad_without_room_for("/results/", {"--apply"});
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("cannot be written (No space left on device)"));
  EXPECT_THAT(tool.read("k.cu"), HasSubstr("tile[32][32 + 1]"));
}

TEST_F(MachineFaults, ASecondRunMayShareTheCacheButNotTheOutputFolder) {
  // The program to capture from is the second run, so it starts while the first is going on.
  const ProcessResult result = run({"--", tool.program, "k.cu", "--entry", "Transpose", "--out", "out"});
  EXPECT_THAT(result.errors, AllOf(HasSubstr("status 2"), HasSubstr("another run is writing to out")));
  EXPECT_EQ(tool.read("out/earlier-results/best.diff"), kEarlierDiff);

  const auto tune_into = [&](const std::string& out) {
    return run_program({tool.program, "k.cu", "--entry=Transpose", "--grid=4,4", "--block=32,32", "--arg=side=128",
                        "--recipe=pad(tile,1)", "--out", out},
                       {tool.folder.path(), tool.settings});
  };
  std::future<ProcessResult> other = std::async(std::launch::async, tune_into, "other");
  for (const ProcessResult& each : {tune_into("out"), other.get()})
    EXPECT_THAT(each.output, AllOf(HasSubstr("2.00x faster"), Not(HasSubstr("damaged")))) << each.errors;
  EXPECT_EQ(tool.read("out/best.diff"), tool.read("other/best.diff"));
}

TEST_F(MachineFaults, AHeaderThatIsEditedDuringTheRunStopsApply) {
  tool.folder.write("k.cu", kernel = "#include \"note.h\"\n" + kernel);
  script.requests = {
      {.when = {{"do", "compare"}}, .act = RequestRule::kEditFile, .file = tool.folder.write("note.h", "")}};
  const ProcessResult result = pad({"--apply"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("note.h changed while it was being tuned, so nothing was applied"));
  EXPECT_THAT(tool.report()["notes"].dump(), HasSubstr("note.h changed during the run"));
  EXPECT_EQ(tool.read("k.cu"), kernel);
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("tile[32][32 + 1]"));
}

}  // namespace
}  // namespace autotune::testing

#include "tuner/cli/output_folder.h"

#include <gmock/gmock.h>

#include <regex>

#include "rewriter/diagnostics.h"
#include "tests/support/files.h"
#include "tests/tuner/tool.h"
#include "tuner/report/output_files.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Files = std::map<std::string, std::string>;

class OutputFolderTest : public ::testing::Test {
 protected:
  enum End { kFails, kIncomplete, kComplete };

  // A run that publishes a launch, drafts its results and may then finish. Each file holds the run's name.
  std::vector<std::string> run(const std::string& name, End end,
                               OutputFolder::Diffs diffs = OutputFolder::kMeasuredDiffs) const {
    OutputFolder folder(out);
    folder.begin(diffs, {"variants.cuh"});
    write_file(folder.drafts() / "launch.capture/data", name);
    folder.publish("launch.capture");
    for (const char* file : {"report.json", "variants.cuh"}) write_file(folder.drafts() / file, name);
    write_file(folder.drafts() / "best.diff", diffs == OutputFolder::kMeasuredDiffs ? name : "");
    if (diffs == OutputFolder::kUnmeasuredDiffs) write_file(folder.drafts() / "unmeasured.diff", name);
    if (end != kFails) folder.finish(end == kComplete);
    return folder.notes();
  }

  void expect_refusal(const std::string& file) const {
    const Files before = files();
    EXPECT_THAT([&] { run("new", kComplete); }, ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr(file)));
    EXPECT_EQ(files(), before);
  }

  Files files() const {
    Files all;
    for (const fs::path& path : fs::recursive_directory_iterator(out)) {
      if (fs::is_regular_file(path) && path.filename() != Ledger::kFile)
        all[path.lexically_relative(out)] = read_file(path);
    }
    return all;
  }

  static Files results_of(const std::string& name, Files others = {}) {
    for (const char* file : {"best.diff", "report.json", "variants.cuh", "launch.capture/data"})
      others.emplace(file, name);
    return others;
  }

  testing::TempFolder parent;
  fs::path out = parent.path() / "autotune/K";
};

TEST_F(OutputFolderTest, FailedRunsKeepTheLastGoodResultsApart) {
  run("good", kComplete);
  run("failed", kFails);
  run("failed again", kFails);
  EXPECT_EQ(files(), Files({{"earlier-results/best.diff", "good"},
                            {"earlier-results/report.json", "good"},
                            {"earlier-results/launch.capture/data", "good"},
                            {"launch.capture/data", "failed again"},
                            {"variants.cuh", "good"}}));
}

TEST_F(OutputFolderTest, AFinishedRunLeavesItsOwnFilesAndTheUsers) {
  const Files users{{"notes.txt", "mine"}, {"project.json", "{}"}, {"earlier-results/best.diff", "mine"}};
  for (const auto& [name, text] : users) write_file(out / name, text);
  run("unmeasured", kComplete, OutputFolder::kUnmeasuredDiffs);
  run("old", kComplete);
  EXPECT_THAT(run("new", kComplete), IsEmpty());
  EXPECT_EQ(files(), results_of("new", users));
}

TEST_F(OutputFolderTest, AReportOrALaunchWhoseNameIsTakenGetsANumber) {
  write_file(out / "report.json", "mine");
  run("old", kComplete);
  write_file(out / "launch.capture/notes.txt", "mine");
  run("newer", kComplete);
  EXPECT_THAT(run("new", kComplete), ::testing::Contains(HasSubstr("report.2.json")));
  EXPECT_EQ(files(), results_of("new", {{"report.json", "mine"},
                                        {"report.2.json", "new"},
                                        {"launch.capture/data", "old"},
                                        {"launch.capture/notes.txt", "mine"},
                                        {"launch.2.capture/data", "new"}}));
}

TEST_F(OutputFolderTest, ADiffOrAHeaderOfTheUsersStopsTheRunBeforeAnythingMoves) {
  write_file(out / "best.diff", testing::kEarlierDiff);
  expect_refusal("best.diff");
  fs::remove(out / "best.diff");

  run("old", kComplete);
  write_file(out / "variants.cuh", "odd");  // of the same size
  expect_refusal("variants.cuh");

  write_file(parent.path() / "elsewhere", "old");
  fs::remove(out / "variants.cuh");
  fs::create_symlink(parent.path() / "elsewhere", out / "variants.cuh");
  expect_refusal("variants.cuh");
}

TEST_F(OutputFolderTest, EditsDuringARunAndAmongTheEarlierResultsSurvive) {
  run("old", kComplete);
  OutputFolder folder(out);
  folder.begin(OutputFolder::kMeasuredDiffs, {"variants.cuh"});
  for (const char* file : {"variants.cuh", "earlier-results/best.diff"}) write_file(out / file, "edited");
  write_file(folder.drafts() / "variants.cuh", "new");
  folder.finish(true);
  EXPECT_EQ(files(), Files({{"variants.cuh", "edited"},
                            {"variants.2.cuh", "new"},
                            {"earlier-results/best.diff", "edited"},
                            {"launch.capture/data", "old"}}));
}

TEST_F(OutputFolderTest, UnmeasuredRunsLeaveTheMeasuredDiffAndKeepItsReport) {
  run("measured", kComplete);
  run("failed", kFails, OutputFolder::kUnmeasuredDiffs);
  for (const char* name : {"first", "second"}) run(name, kComplete, OutputFolder::kUnmeasuredDiffs);
  EXPECT_EQ(files(), results_of("second", {{"best.diff", "measured"},
                                           {"unmeasured.diff", "second"},
                                           {"earlier-results/report.json", "measured"},
                                           {"earlier-results/variants.cuh", "measured"},
                                           {"earlier-results/launch.capture/data", "measured"}}));
  run("new", kComplete);
  EXPECT_EQ(files(), results_of("new"));
}

TEST_F(OutputFolderTest, NoRunOfFailuresLosesAMeasuredDiff) {
  run("whole", kComplete);
  run("part", kIncomplete);
  run("failed", kFails);
  run("unmeasured", kComplete, OutputFolder::kUnmeasuredDiffs);
  EXPECT_EQ(files()["earlier-results/best.diff"], "whole");
  EXPECT_EQ(files()["earlier-results/best.2.diff"], "part");
  run("new", kComplete);
  EXPECT_EQ(files(), results_of("new"));
}

TEST_F(OutputFolderTest, AHeaderFromACheckoutIsTheToolsUnlessItWasEdited) {
  const std::string header = with_checksum("// Written by cuda-autotune\nint one;\n");
  for (const std::string& text : {header, std::regex_replace(header, std::regex("\n"), "\r\n"), std::string()}) {
    run("earlier", kComplete);
    write_file(out / "variants.cuh", text);
    run("new", kComplete);
    EXPECT_EQ(files(), results_of("new"));
  }
  for (const std::string& edited : {header + "int two;\n", std::regex_replace(header, std::regex("one"), "two")}) {
    write_file(out / "variants.cuh", edited);
    expect_refusal("variants.cuh");
  }
}

TEST_F(OutputFolderTest, ACopyOfTheFolderIsStillTheTools) {
  const std::string large(20 << 20, 'x');
  run(large, kComplete);
  fs::copy(out, parent.path() / "copy", fs::copy_options::recursive);
  out = parent.path() / "copy";
  run("new", kComplete);
  EXPECT_TRUE(files() == results_of("new"));
}

TEST_F(OutputFolderTest, FilesOfAVersionWithoutALedgerAreSetAsideAndNeverRemoved) {
  const Files old{{"best.diff", testing::kEarlierDiff},
                  {"report.json", testing::kEarlierReport},
                  {"variants.cuh", "// Written by cuda-autotune, in format 1."},
                  {"launch.capture/launch-1/launch.json", "{}"}};
  Files kept{{"earlier-results/launch.capture/.gitignore", "*\n"}};
  for (const auto& [name, text] : old) {
    write_file(out / name, text);
    kept["earlier-results/" + name] = text;
  }
  EXPECT_THAT(run("first", kComplete), ::testing::Contains(HasSubstr("earlier-results")));
  EXPECT_THAT(run("second", kComplete), IsEmpty());
  EXPECT_EQ(files(), results_of("second", kept));
  EXPECT_EQ(fs::status(out / "earlier-results/launch.capture").permissions(), fs::perms::owner_all);
}

TEST_F(OutputFolderTest, ARunThatWritesNothingLeavesNoFolder) {
  EXPECT_THAT(OutputFolder(out).give_up(), IsEmpty());
  EXPECT_TRUE(fs::is_empty(parent.path()));
}

TEST_F(OutputFolderTest, AFileInItsWayIsBadInput) {
  write_file(out, "");
  EXPECT_THAT([&] { OutputFolder{out}; }, ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr("autotune/K")));
}

}  // namespace
}  // namespace autotune::tuner

#include "tuner/cli/output_folder.h"

#include <gmock/gmock.h>

#include "rewriter/diagnostics.h"
#include "tests/support/files.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Files = std::map<std::string, std::string>;

class OutputFolderTest : public ::testing::Test {
 protected:
  // A run that publishes a launch, drafts its results and may then finish. Each file holds the run's name.
  void run(const std::string& name, bool finishes) const {
    OutputFolder folder(out);
    write_file(folder.drafts() / "launch.capture/data", name);
    folder.publish("launch.capture");
    for (const char* file : {"best.diff", "report.json", "variants.cuh"}) write_file(folder.drafts() / file, name);
    if (finishes) folder.finish();
  }

  Files files() const {
    Files all;
    for (const fs::path& path : fs::recursive_directory_iterator(out)) {
      if (fs::is_regular_file(path)) all[path.lexically_relative(out)] = read_file(path);
    }
    return all;
  }

  testing::TempFolder parent;
  fs::path out = parent.path() / "autotune/K";
};

TEST_F(OutputFolderTest, FailedRunsKeepTheLastGoodResultsApart) {
  run("good", true);
  run("failed", false);
  run("failed again", false);
  EXPECT_EQ(files(), Files({{"earlier-results/best.diff", "good"},
                            {"earlier-results/report.json", "good"},
                            {"earlier-results/launch.capture/data", "good"},
                            {"launch.capture/data", "failed again"},
                            {"variants.cuh", "good"}}));
}

TEST_F(OutputFolderTest, AFinishedRunLeavesItsOwnFilesAndTheUsers) {
  write_file(out / "unmeasured.diff", "old");
  write_file(out / "notes.txt", "mine");
  write_file(out / "earlier-results/notes.txt", "mine");
  run("new", true);
  EXPECT_EQ(files(), Files({{"best.diff", "new"},
                            {"report.json", "new"},
                            {"variants.cuh", "new"},
                            {"launch.capture/data", "new"},
                            {"notes.txt", "mine"},
                            {"earlier-results/notes.txt", "mine"}}));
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

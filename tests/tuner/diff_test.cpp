#include "tuner/measure/diff.h"

#include <gmock/gmock.h>

#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tuner/cli/apply.h"
#include "tuner/system/files.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using rewriter::FileChange;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class DiffTest : public ::testing::Test {
 protected:
  FileChange change(const std::string& name, const std::string& before = "a\nb\n",
                    const std::string& after = "a\nc\n") {
    return {folder.write(name, before), before, after};
  }

  testing::TempFolder cache;
  Workspace workspace{cache.path()};
  testing::TempFolder folder;
  fs::path root = fs::canonical(folder.path());
};

TEST_F(DiffTest, PathsStartAtTheWorkingFolder) {
  const Diff diff = make_diff(workspace, {change("src/k.cu")}, root);
  EXPECT_EQ(diff.text, "--- a/src/k.cu\n+++ b/src/k.cu\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
  EXPECT_EQ(diff.changed_lines, 2);
  EXPECT_EQ(apply_command(diff, "out/best.diff", root), "patch -p1 < out/best.diff");
}

TEST_F(DiffTest, FilesElsewhereStartAtTheirCommonParent) {
  const Diff diff = make_diff(workspace, {change("lib/src/k.cu"), change("lib/include/k.h")}, root / "li");
  EXPECT_EQ(diff.base, root / "lib");
  EXPECT_THAT(diff.text, StartsWith("--- a/src/k.cu\n"));
  EXPECT_THAT(diff.text, HasSubstr("+++ b/include/k.h\n"));
  EXPECT_THAT(apply_command(diff, "it's.diff", root / "li"),
              ::testing::AllOf(StartsWith("patch -d "), ::testing::EndsWith(" -p1 < 'it'\\''s.diff'")));
}

TEST_F(DiffTest, GitAndPatchBothKeepEveryByte) {
  for (const std::vector<std::string>& tool :
       {std::vector<std::string>{"git", "apply", "best.diff"}, {"patch", "-p1", "-i", "best.diff"}}) {
    const FileChange odd =
        change("my caf\xc3\xa9/k.cu", "\xef\xbb\xbf// \xe9\r\n--i;\r\nend", "\xef\xbb\xbf// \xe9\r\n++i;\r\nend");
    const Diff diff = make_diff(workspace, {odd}, root);
    EXPECT_EQ(diff.changed_lines, 2);
    folder.write("best.diff", diff.text);
    const testing::ProcessResult result = testing::run_program(tool, {root});
    EXPECT_EQ(result.status, 0) << result.output << result.errors;
    EXPECT_EQ(read_file(odd.path), odd.after) << tool.front();
  }
}

TEST_F(DiffTest, ApplyingKeepsPermissionsAndLinks) {
  FileChange edit = change("real.cu");
  fs::permissions(edit.path, fs::perms::owner_all);
  edit.path = root / "link.cu";
  fs::create_symlink("real.cu", edit.path);
  apply_changes({edit});
  EXPECT_EQ(read_file(root / "real.cu"), edit.after);
  EXPECT_TRUE(fs::is_symlink(edit.path));
  EXPECT_EQ(fs::status(edit.path).permissions(), fs::perms::owner_all);
  EXPECT_EQ(std::distance(fs::directory_iterator(root), {}), 2);
}

TEST_F(DiffTest, ApplyingTouchesNothingIfAFileChangedMeanwhile) {
  const std::vector changes{change("first.cu"), change("second.cu")};
  folder.write("second.cu", "edited");
  EXPECT_THAT([&] { apply_changes(changes); }, ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr("second.cu")));
  EXPECT_EQ(read_file(changes[0].path), changes[0].before);
  EXPECT_EQ(read_file(changes[1].path), "edited");
}

}  // namespace
}  // namespace autotune::tuner

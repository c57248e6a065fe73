#include <gmock/gmock.h>

#include "runtime/toolkit.h"
#include "tests/runtime/needs_gpu.h"
#include "tests/tuner/tool.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

class CommandLineOnGpu : public NeedsGpu {
 protected:
  ProcessResult tune(const std::string& source, const std::string& entry, std::vector<std::string> words = {}) const {
    tool.folder.write("k.cu", source);
    words.insert(words.begin(), {"k.cu", "--entry", entry, "--out", "out"});
    return tool.run(words);
  }

  void expect_program_passes() const {
    const ProcessResult build = run_program(
        {runtime::Toolkit::find().nvcc(), "-arch=" + device.arch, "k.cu", "-o", "program"}, {tool.folder.path()});
    ASSERT_EQ(build.status, 0) << build.errors;
    EXPECT_EQ(run_program({tool.folder.path() / "program"}).status, 0);
  }

  Tool tool;
};

TEST_F(CommandLineOnGpu, TunesAndPatchesAProgramThatStillPassesItsOwnCheck) {
  const ProcessResult result = tune(kTransposeProgram, "Transpose", {"--apply"});
  ASSERT_EQ(result.status, 0) << result.errors;
  ASSERT_EQ(tool.report()["outcome"], "faster") << result.output;
  EXPECT_EQ(tool.report()["best"]["match"], "identical");
  EXPECT_EQ(run_program({"patch", "--dry-run", "-R", "-p1", "-i", "out/best.diff"}, {tool.folder.path()}).status, 0);
  expect_program_passes();
}

TEST_F(CommandLineOnGpu, ConfirmsAGuardedDiff) {
  const ProcessResult result = tune(kManySumsProgram, "Sums", {"--only", "registers", "--apply"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.report()["best"]["diff"], "guarded") << result.output;
  expect_program_passes();
}

TEST_F(CommandLineOnGpu, AnOriginalThatDiffersFromItselfGetsNoDiff) {
  const ProcessResult result = tune(R"(
    __global__ void Stamp(long long* p) { *p = clock64(); }
    int main() { long long* p; cudaMalloc(&p, 8); Stamp<<<1, 1>>>(p); })",
                                    "Stamp");
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("No variant can be verified"));
  EXPECT_THAT(result.output, HasSubstr("It reads a clock"));
  EXPECT_EQ(tool.read("out/best.diff"), "");
}

}  // namespace
}  // namespace autotune::testing

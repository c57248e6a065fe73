// --check, --refresh, --revert and a second run, on a source that holds a diff.
#include <boost/algorithm/string/replace.hpp>

#include "tests/tuner/fake/fake_project.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

constexpr const char* kGuarded = "pad(tile,1) at-least(all-threads,1024)";
constexpr const char* kLaunch =
    "\nvoid run(float* out, const float* in) { Transpose<<<dim3(4, 4), dim3(32, 32)>>>(out, in, 128); }\n";

void edit(const Tool& tool, const std::string& file, const std::string& from, const std::string& to) {
  ASSERT_THAT(tool.read(file), HasSubstr(from));
  tool.folder.write(file, boost::replace_first_copy(tool.read(file), from, to));
}

class Upkeep : public FakeGpu {
 protected:
  void SetUp() override {
    tool.folder.write("k.cu", kernel + kLaunch);
    const ProcessResult result = tune({"--recipe", kGuarded, "--apply"});
    ASSERT_THAT(tool.read("k.cu"), HasSubstr("Transpose_tuned")) << result.output << result.errors;
  }

  ProcessResult refresh(Words words = {}) const {
    home.write(kScriptFile, nlohmann::json(script).dump());
    words.insert(words.begin(), {"k.cu", "--refresh", "--grid=4,4", "--block=32,32", "--arg=side=128"});
    return tool.run(words);
  }

  std::string tuned_copy() const { return tool.read("k.cu").substr(tool.read("k.cu").find("cuda-autotune record")); }
  int check() const { return tool.run({"k.cu", "--check"}).status; }
};

TEST_F(Upkeep, CheckFailsAfterAnEditAndRefreshMendsIt) {
  EXPECT_THAT(tuned_copy(), HasSubstr("2.00x on Fake GPU"));
  EXPECT_EQ(check(), 0);
  edit(tool, "k.cu", "= tile[threadIdx.x]", "= 3 * tile[threadIdx.x]");
  const ProcessResult stale = tool.run({"k.cu", "--check"});
  EXPECT_EQ(stale.status, 3);
  EXPECT_THAT(stale.output,
              AllOf(HasSubstr("the tuning of Transpose is out of date"), HasSubstr("cuda-autotune k.cu --refresh")));

  const ProcessResult mended = refresh();
  EXPECT_EQ(mended.status, 0) << mended.output << mended.errors;
  EXPECT_THAT(mended.output, HasSubstr("bit for bit"));
  EXPECT_THAT(tuned_copy(), AllOf(HasSubstr("= 3 * tile"), HasSubstr("2.00x on Fake GPU"), Not(HasSubstr("_tuned2"))));
  EXPECT_EQ(check(), 0);

  EXPECT_EQ(tool.run({"k.cu", "--revert"}).status, 0);
  EXPECT_EQ(tool.read("k.cu"),
            boost::replace_first_copy(kernel, "= tile[threadIdx.x]", "= 3 * tile[threadIdx.x]") + kLaunch);
}

TEST_F(Upkeep, RefreshWithoutAGpuDropsTheGainThoughTheOldCopyNoLongerCompiles) {
  edit(tool, "k.cu", "int side) {", "int side, float scale) {");
  edit(tool, "k.cu", "= tile[threadIdx.x]", "= scale * tile[threadIdx.x]");
  edit(tool, "k.cu", "in, 128)", "in, 128, 2)");
  const ProcessResult mended = refresh({"--no-gpu"});
  EXPECT_EQ(mended.status, 0) << mended.output << mended.errors;
  EXPECT_THAT(tuned_copy(), AllOf(HasSubstr("= scale * tile"), HasSubstr("unmeasured"), Not(HasSubstr("2.00x"))));
}

TEST_F(Upkeep, RefreshChangesNothingIfTheVariantIsWrongOrDoesNotApply) {
  edit(tool, "k.cu", "= tile[threadIdx.x]", "= 3 * tile[threadIdx.x]");
  std::string before = tool.read("k.cu");
  script.kernels[0].act = KernelRule::kWrong;
  EXPECT_EQ(refresh().status, 3);
  EXPECT_EQ(tool.read("k.cu"), before);

  edit(tool, "k.cu", "  __syncthreads();\n", "  __syncthreads();\n  out[0] = sizeof(tile);\n");
  before = tool.read("k.cu");
  const ProcessResult refused = refresh({"--no-gpu"});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.output, HasSubstr("its old code still runs"));
  EXPECT_EQ(tool.read("k.cu"), before);
}

TEST_F(Upkeep, ASecondRunStartsFromTheOriginalAndReplacesTheCopy) {
  const ProcessResult second = tune({"--recipe", "pad(tile,1)", "--apply"});
  EXPECT_THAT(second.output, HasSubstr("starts from its original"));
  EXPECT_THAT(tool.read("k.cu"), AllOf(HasSubstr("[32 + 1]"), HasSubstr(kLaunch), Not(HasSubstr("Transpose_"))));
  tune({"--recipe", "pad(tile,1)", "--apply"});
  EXPECT_THAT(tool.read("k.cu"), Not(HasSubstr("+ 1 + 1")));
  EXPECT_EQ(tool.run({"k.cu", "--revert"}).status, 0);
  EXPECT_EQ(tool.read("k.cu"), kernel + kLaunch);
}

TEST_F(Upkeep, NoCommandLosesAnEditToTheCopy) {
  edit(tool, "k.cu", "int gpu = 0;", "int gpu = 1;");
  edit(tool, "k.cu", "= tile[threadIdx.x]", "= 3 * tile[threadIdx.x]");
  const std::string before = tool.read("k.cu");
  EXPECT_THAT(tool.run({"k.cu", "--revert"}).errors, HasSubstr("--discard-edits"));
  EXPECT_THAT(tune({"--only", "pad", "--apply"}).errors, HasSubstr("--discard-edits"));
  EXPECT_THAT(refresh().output, HasSubstr("--discard-edits"));
  EXPECT_THAT(tool.run({"k.cu", "--entry", "Transpose_tuned", "--no-gpu"}).errors,
              HasSubstr("is the tuned copy of Transpose"));
  EXPECT_EQ(tool.read("k.cu"), before);
  EXPECT_EQ(refresh({"--discard-edits"}).status, 0);
}

TEST_F(FakeGpu, AnEditInPlaceGoesStaleWithAHelperAndIsTheUsersOnceTheyEditIt) {
  tool.folder.write("k.cu", "__device__ float same(float x) { return x; }\n" +
                                boost::replace_first_copy(kernel, "= tile[", "= same(1) * tile["));
  ASSERT_EQ(tune({"--recipe", "pad(tile,1)", "--apply"}).status, 0);
  EXPECT_EQ(tool.run({"k.cu", "--check"}).status, 0);
  edit(tool, "k.cu", "return x;", "return -x;");
  EXPECT_EQ(tool.run({"k.cu", "--check"}).status, 3);
  edit(tool, "k.cu", "same(1)", "same(2)");
  EXPECT_THAT(tool.run({"k.cu", "--check"}).output, HasSubstr("your own code now"));
}

TEST_F(FakeGpu, CheckSeesAVariantsHeaderThatTheSourceIncludes) {
  tool.folder.write("k.cu", "#define SCALE 3 + 1\n" + boost::replace_first_copy(kernel, "= tile[", "= SCALE * tile["));
  ASSERT_EQ(tune({"--recipe", "pad(tile,1)"}).status, 0);
  tool.folder.write("k.cu", "// Moved.\n" + tool.read("k.cu") + "#include \"out/variants.cuh\"\n");
  EXPECT_THAT(tool.run({"k.cu", "--check"}).output, HasSubstr("out/variants.cuh is up to date"));
  edit(tool, "k.cu", "3 + 1", "3");
  edit(tool, "out/variants.cuh", "// Written", "// A licence.\n// Written");
  const ProcessResult stale = tool.run({"k.cu", "--check"});
  EXPECT_EQ(stale.status, 3);
  EXPECT_THAT(stale.output, HasSubstr("To write it again: cuda-autotune k.cu --entry Transpose --out out"));
}

TEST_F(FakeGpu, AWholeBuildIsCheckedRefreshedAndReverted) {
  const std::string header = "#pragma once\n__global__ void Transpose(float* out, const float* in, int side);\n";
  const std::string include = "#include \"k.h\"\n";
  tool.folder.write("k.h", header);
  tool.folder.write("k.cu", include + kernel);
  tool.folder.write("main.cu", include + kLaunch);
  write_build(tool.folder, {"main.cu", "k.cu"});
  ASSERT_EQ(tune({"-p", "build", "--recipe", kGuarded, "--apply"}).status, 0);
  ASSERT_THAT(tool.read("main.cu"), HasSubstr("Transpose_launch"));
  EXPECT_EQ(tool.run({"-p", "build", "--check"}).status, 0);
  EXPECT_THAT(tool.run({"k.cu", "--revert"}).errors, HasSubstr("also changed main.cu"));

  edit(tool, "k.cu", "= tile[threadIdx.x]", "= 3 * tile[threadIdx.x]");
  EXPECT_EQ(tool.run({"-p", "build", "--check"}).status, 3);
  const ProcessResult mended = tool.run({"-p", "build", "--refresh", "--no-gpu"});
  EXPECT_EQ(mended.status, 0) << mended.output << mended.errors;
  EXPECT_EQ(tool.run({"-p", "build", "--check"}).status, 0);

  EXPECT_EQ(tool.run({"-p", "build", "--revert"}).status, 0);
  EXPECT_EQ(tool.read("k.h"), header);
  EXPECT_EQ(tool.read("main.cu"), include + kLaunch);
}

TEST_F(FakeProject, ASecondRunForAllKernelsReplacesTheFirstsDiff) {
  ASSERT_EQ(all({"--apply"}).status, 0);
  const std::string once = tool.read("k.cu");
  EXPECT_THAT(tool.read("out/report.html"),
              AllOf(HasSubstr("<a href='project.tasks/01-Heavy/report.html'>Heavy</a>"), HasSubstr("2.00×")));
  EXPECT_TRUE(has("out/project.tasks/01-Heavy/report.html"));
  const ProcessResult second = all({"--apply"});
  EXPECT_EQ(second.status, 0) << second.output << second.errors;
  EXPECT_EQ(column(summary(), "status"), (std::vector<nlohmann::json>{"faster", "faster"}));
  EXPECT_EQ(tool.read("k.cu"), once);
  EXPECT_EQ(tool.run({"-p", "build", "--revert"}).status, 0);
  EXPECT_EQ(tool.read("k.cu"), source);
}

TEST_F(FakeGpu, AGainBelowTheFloorIsPassedOverAndCanStillBeApplied) {
  const ProcessResult result = tune({"--recipe", "pad(tile,1)", "--min-gain", "2.5"});
  EXPECT_THAT(result.output, AllOf(HasSubstr("2.00x was confirmed, and such a diff needs 2.50x"),
                                   Not(HasSubstr("No change")), HasSubstr("patch -p1 < out/passed-over-1.diff")));
  EXPECT_EQ(tool.read("out/best.diff"), "");
  EXPECT_THAT(tool.read("out/passed-over-1.diff"), HasSubstr("[32 + 1]"));
  EXPECT_EQ(tool.report()["passed_over"][0]["file"], "passed-over-1.diff");
  tune({"--recipe", "pad(tile,1)"});
  EXPECT_FALSE(exists(tool.folder.path() / "out/passed-over-1.diff"));
}

TEST_F(FakeGpu, AGainThatCannotBeDeliveredIsTheHeadline) {
  tool.folder.write("k.cu", kernel + "void* address() { return (void*)Transpose; }\n");
  const ProcessResult result = tune({"--recipe", kGuarded});
  EXPECT_THAT(result.output, AllOf(HasSubstr("2.00x is within reach, but not as a diff: it needs a second kernel"),
                                   HasSubstr("To get it, "), Not(HasSubstr("No change"))));
  EXPECT_THAT(tool.read("out/report.html"), HasSubstr("2.00× is within reach"));
  EXPECT_EQ(tool.report()["withheld"]["recipe"], kGuarded);
}

TEST_F(FakeGpu, AWinnerTakesOneScreenUnlessItIsVerbose) {
  tool.folder.write("k.cu", kernel + kLaunch);
  const std::string brief = tune({"--recipe", kGuarded}).output;
  EXPECT_LE(std::ranges::count(brief, '\n'), 24) << brief;
  EXPECT_THAT(brief, AllOf(HasSubstr("2.00x faster"), HasSubstr("[bank-conflict]"), HasSubstr(" lines: out/best.diff"),
                           HasSubstr("To apply: "), Not(HasSubstr("Transpose_tuned"))));
  EXPECT_THAT(tune({"--recipe", kGuarded, "--verbose"}).output,
              AllOf(HasSubstr("Transpose_tuned"), HasSubstr("Variants")));
}

TEST_F(FakeGpu, ATemplatesBareNameTunesEachInstantiationIntoOneDiff) {
  tool.folder.write("k.cu", "template <int N>\n" + boost::replace_first_copy(kernel, "= tile[", "= N * tile[") + R"(
void run(float* out) {
  Transpose<1><<<dim3(4, 4), dim3(32, 32)>>>(out, out, 128);
  Transpose<2><<<dim3(4, 4), dim3(32, 32)>>>(out, out, 128);
}
)");
  const ProcessResult result = run({"--only", "specialize,merge,pad", "--no-gpu"});
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("To apply all of these: patch -p1 < out/Transpose_2/unmeasured.diff"));
  EXPECT_THAT(tool.read("out/Transpose_2/unmeasured.diff"),
              AllOf(HasSubstr("kernel Transpose<1>;"), HasSubstr("kernel Transpose<2>;")));
}

}  // namespace
}  // namespace autotune::testing

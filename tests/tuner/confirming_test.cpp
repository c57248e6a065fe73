// The finals, on the fake GPU.
#include "runtime/toolkit.h"
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Confirming : public FakeGpu {
 protected:
  std::string output_of(std::vector<std::string> words = {"--recipe", "pad(tile,1)"}) {
    words.insert(words.begin(), {"--grid=16,16", "--block=32,32", "--arg=side=512"});
    const ProcessResult result = run(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  // The worker's answer to the last timing, in which the original takes 20 us.
  void confirm_with(const std::string& difference, double busy_share, double megahertz, double microseconds = 10) {
    const json result{
        {"samples", {std::vector(15, 20.0), std::vector(15, microseconds)}},
        {"checks", {{{"match", 0}, {"difference", ""}}, {{"match", 0}, {"difference", difference}}}},
        {"state",
         {{"busy_share", busy_share}, {"megahertz", megahertz}, {"peak_megahertz", 1980}, {"empty_microseconds", 30}}}};
    script.requests = {{{{"do", "confirm"}}, RequestRule::kReply, {{"result", result}}}};
  }

  static json on_ragged(const char* task) { return {{"do", task}, {"inputs", {{"resized", {{"grid", {{"x", 13}}}}}}}}; }
};

TEST_F(Confirming, NamesEachCheckAndTheCachesState) {
  EXPECT_THAT(output_of({"--recipe", "pad(tile,1)", "--l2", "warm"}),
              AllOf(HasSubstr("with a warm L2"), HasSubstr("a smaller, ragged launch"),
                    HasSubstr("a run after the timing"), Not(HasSubstr("The GPU is"))));
  EXPECT_EQ(requests({{"plan", {{"warm_l2", false}}}}), 0);
  EXPECT_EQ(tool.report()["finalists"][0]["paths"]["a smaller, ragged launch"], "tuned");
}

TEST_F(Confirming, RejectsAVariantThatIsWrongOnlyOnTheRaggedLaunch) {
  script.requests = {{on_ragged("compare"), RequestRule::kReply, {{"error", "out differs"}, {"status", 4}}}};
  EXPECT_THAT(output_of(), HasSubstr("No change"));
  EXPECT_THAT(variant("pad(tile,1)")["detail"], HasSubstr("on a smaller, ragged launch: out differs"));
}

TEST_F(Confirming, JudgesAShortKernelsGainWithoutTheTimersShareAndReportsItWith) {
  confirm_with("", 0, 1980, 19.7);
  script.kernels = {{padded_by(1), KernelRule::kRight, 0.5}};
  output_of({"--only", "pad", "--keep-launch", "--min-gain", "1.02"});
  EXPECT_EQ(tool.read("out/best.diff"), "");
  output_of({"--only", "pad", "--keep-launch"});
  EXPECT_NEAR(tool.report()["best"]["speedup"]["median"], 20 / 19.7, 1e-6);
}

TEST_F(Confirming, FindsEachHeaderOfThePatchedFileWhereTheUsersBuildDoes) {
  tool.folder.write("math.h", "#error hides the system's\n");
  tool.folder.write("time.h", "#define OWN_TIME 1\n");
  tool.folder.write("far/away.h", "#define FAR_AWAY 1\n");
  tool.folder.write("near/by.h", "#ifndef __CUDA_ARCH__\n#include \"../far/away.h\"\n#endif\n");
  tool.folder.write("k.cu",
                    "#include \"near/by.h\"\n#ifndef __CUDA_ARCH__\n#include \"time.h\"\n"
                    "static_assert(OWN_TIME && FAR_AWAY);\n#endif\n" +
                        kernel);
  output_of();
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("+++ b/k.cu"));
}

TEST_F(Confirming, BuildsThePatchedHeaderBehindALinkAndAHostHeadersOwnParent) {
  tool.folder.write("common/k.cuh", kernel);
  std::filesystem::create_symlink("common/k.cuh", tool.folder.path() / "file.cuh");
  std::filesystem::create_directory_symlink("common", tool.folder.path() / "folder");
  tool.folder.write("lib/config.h", "");
  tool.folder.write("lib/x/host.h", "#include \"../config.h\"\n");
  tool.folder.write("lib/x/both.h", "#ifndef __CUDA_ARCH__\n#include \"host.h\"\n#endif\n");
  tool.folder.write("third/config.h", "#error another library's\n");
  tool.folder.write("third/include/unused.h", "");
  for (const std::string header : {"file.cuh", "folder/k.cuh"}) {
    tool.folder.write("k.cu", "#include \"lib/x/both.h\"\n#include \"" + header + "\"\n");
    output_of({"--recipe", "pad(tile,1)", "-Ithird/include"});
    EXPECT_EQ(tool.report()["finalists"][0]["resources"]["shared_bytes"], padded_by(1)) << header;
  }
}

TEST_F(Confirming, LetsAHostHeaderInASubfolderFindThePatchedHeader) {
  tool.folder.write("k.cuh", "#pragma once\n" + kernel);
  tool.folder.write("host/all.h", "#include \"deep/run.h\"\n");
  tool.folder.write("host/deep/run.h", "#include \"../../k.cuh\"\n");
  tool.folder.write("k.cu", "#include \"k.cuh\"\n#ifndef __CUDA_ARCH__\n#include \"host/all.h\"\n#endif\n");
  output_of({"--recipe", "pad(tile,1)"});
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("+++ b/k.cuh"));
}

TEST_F(Confirming, OffersNoDiffWhoseHostCodeDoesNotCompile) {
  // Any line that is added before it breaks it.
  const auto line = std::ranges::count(kernel, '\n') + 3;
  tool.folder.write("k.cu", kernel + "\n#ifndef __CUDA_ARCH__\nstatic_assert(__LINE__ == " + std::to_string(line) +
                                ", \"moved\");\n#endif\n");
  const std::string recipe = "pad(tile,1) at-least(all-threads,1024)";
  EXPECT_THAT(output_of({"--recipe", recipe}), AllOf(HasSubstr("but not as a diff"), Not(HasSubstr("cannot compile"))));
  EXPECT_THAT(variant(recipe)["detail"], HasSubstr("moved"));
}

TEST_F(Confirming, TakesNoVerdictFromACheckThatTheOriginalFails) {
  script.requests = {{on_ragged("baseline"), RequestRule::kReply, {{"error", "an illegal address"}, {"status", 5}}}};
  EXPECT_THAT(output_of(),
              AllOf(HasSubstr("2.00x faster"), HasSubstr("ragged launch proves little: the original itself fails")));
}

TEST_F(Confirming, RejectsAVariantThatIsWrongOnlyAfterTheTiming) {
  confirm_with("out differs", 0, 1980);
  EXPECT_THAT(output_of(), HasSubstr("No change"));
  EXPECT_EQ(variant("pad(tile,1)")["detail"], "after it was timed: out differs");
}

TEST_F(Confirming, ReportsABusyAndThrottledGpuAndAShortKernel) {
  confirm_with("", 0.5, 900);
  EXPECT_THAT(output_of(), AllOf(HasSubstr("other work took 50% of its time"), HasSubstr("900 of its 1980 MHz"),
                                 HasSubstr("the 30.0 us that even an empty kernel takes")));
}

TEST_F(Confirming, SaysWhenOnlyTheFallbackRan) {
  script.requests = {{{{"do", "read"}}, RequestRule::kReply, {{"result", std::string(1, '\0')}}}};
  tool.folder.write("k.cu", R"(__global__ void Transpose(float* out, const float* in, int side) {
    const int i = (blockIdx.y * blockDim.y + threadIdx.y) * side + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < side * side) out[i] = in[i];
  })");
  EXPECT_THAT(output_of({"--recipe", "merge(x,4) vectorize(threads)"}),
              HasSubstr("the tuned launch proves little: only the variant's fallback ran"));
}

// A toolkit whose sanitizer finds a race in the runs under racecheck from the given one on. The original's is the
// first.
class Sanitizing : public Confirming {
 protected:
  void find_races_from(int run) {
    namespace fs = std::filesystem;
    const runtime::Toolkit real = runtime::Toolkit::find();
    const fs::path root = home.path() / "toolkit";
    fs::create_directories(root / "bin");
    for (const fs::path& part : fs::directory_iterator(real.root))
      if (part.filename() != "bin") fs::create_symlink(part, root / part.filename());
    home.write("toolkit/bin/nvcc", "#!/bin/sh\nexec '" + real.nvcc().string() + "' \"$@\"\n");
    home.write("toolkit/bin/compute-sanitizer", R"(#!/bin/sh
[ "$2" = racecheck ] && echo >>"$0.runs" && [ $(wc -l <"$0.runs") -ge )" +
                                                    std::to_string(run) + R"( ] &&
  echo "========= Error: Race reported"
echo "========= ERROR SUMMARY: 0 errors"
)");
    for (const fs::path& program : fs::directory_iterator(root / "bin")) fs::permissions(program, fs::perms::owner_all);
    tool.settings["PATH"] = (root / "bin").string() + ":" + std::getenv("PATH");
  }
};

TEST_F(Sanitizing, RejectsAVariantWithARace) {
  find_races_from(2);
  EXPECT_THAT(output_of({"--recipe", "pad(tile,1)", "--sanitize"}), HasSubstr("No change"));
  EXPECT_THAT(variant("pad(tile,1)")["detail"], HasSubstr("racecheck: Error: Race reported"));
}

TEST_F(Sanitizing, TakesNoVerdictWhereTheOriginalHasOne) {
  find_races_from(1);
  EXPECT_THAT(output_of({"--recipe", "pad(tile,1)", "--sanitize"}),
              AllOf(HasSubstr("2.00x faster"), HasSubstr("racecheck proves little: the original itself fails"),
                    HasSubstr("a run under memcheck")));
}

TEST_F(Confirming, FailsAProjectsCheckOnlyForALargeEnoughGain) {
  EXPECT_EQ(tune({"--recipe", "pad(tile,1)", "--fail-if-faster", "101"}).status, 0);
  const ProcessResult result = tune({"--recipe", "pad(tile,1)", "--fail-if-faster", "99"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.output, HasSubstr("the diff is 100% faster"));
  EXPECT_THAT(tool.read("out/best.diff"), HasSubstr("32 + 1"));
  EXPECT_EQ(tune({"--fail-if-faster", "5", "--no-gpu"}).status, 2);
  EXPECT_EQ(tune({"--fail-if-faster=-1"}).status, 2);
}

TEST_F(Confirming, NamesTheVersionsInUse) {
  EXPECT_THAT(
      run({"--version"}).output,
      AllOf(HasSubstr("\nClang 22."), HasSubstr("\nNVRTC " + runtime::version_text(runtime::Toolkit::find().version())),
            HasSubstr("\nDriver for CUDA 13.0")));
}

TEST_F(Confirming, TimesTheOriginalAsItsOwnRival) {
  EXPECT_THAT(output_of({"--recipe", "original"}), HasSubstr("No change"));
  EXPECT_EQ(tool.report()["finalists"][0]["speedup"]["median"], 1);
}

}  // namespace
}  // namespace autotune::testing

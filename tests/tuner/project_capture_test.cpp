// Ranking and capturing all of a program's kernels. With --slurm the tool stops after that.
#include "tests/tuner/fake/fake_project.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

class ProjectCapture : public FakeProject {
 protected:
  std::string capture(Words words = {}) const {
    words.emplace_back("--slurm");
    const ProcessResult result = all(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  std::vector<std::string> texts(const char* key) const {
    const std::vector<nlohmann::json> values = column(profile(), key);
    return {values.begin(), values.end()};
  }
};

TEST_F(ProjectCapture, RunsOnceAndSaysWhyAKernelIsPassedOver) {
  for (const char* name : {"Tiny", "Graphed", "Idle"})
    source += transpose_kernel(std::string("__global__ void ") + name);
  tool.folder.write("k.cu", source);
  tool.folder.write("host.cpp", "#error not CUDA\n");
  write_build(tool.folder, {"host.cpp", "k.cu", "gone.cu", "k.cu"});
  launches.insert(launches.begin(), {{.mangled = mangled("Graphed"), .how = ScriptedLaunch::kFromGraph},
                                     {"sm90_gemm", 400},
                                     {mangled("Tiny"), 1, 1, 32},
                                     {mangled("Tiny"), 5, 1, 64}});
  EXPECT_THAT(capture(), AllOf(HasSubstr("gone.cu cannot be parsed"), Not(HasSubstr("host.cpp")),
                               HasSubstr("task 1: Heavy in k.cu, 45.9%"), HasSubstr("task 2: Light")));
  EXPECT_EQ(program_runs(), "all\n");
  EXPECT_THAT(texts("name"), ElementsAre("Heavy", "sm90_gemm", "Light", "Graphed", "Tiny"));
  EXPECT_THAT(column(profile(), "launches"), ElementsAre(3, 1, 2, 1, 2));
  EXPECT_THAT(texts("passed_over"), ElementsAre("", "no-source", "", "not-capturable", "negligible"));
  EXPECT_THAT(texts("reason")[3], HasSubstr("graph"));
  const std::filesystem::directory_iterator kept(tool.folder.path() / "out/project.captures");
  EXPECT_EQ(std::distance(kept, {}), 5) << "the profile, two captures, the ledger and .gitignore";
  EXPECT_THAT(tool.read("out/project.tasks/array.sbatch"),
              AllOf(HasSubstr("--array=1-2\n"), HasSubstr("--gres=gpu:1")));
}

TEST_F(ProjectCapture, ReplaysPinnedMemoryAndKeepsWhatFitsACooperativeLaunch) {
  launches[0].how = ScriptedLaunch::kPinned;
  launches[1].how = ScriptedLaunch::kCooperative;
  script.kernels.push_back({padded_by(2), KernelRule::kWrong, 0.1});
  ASSERT_EQ(all({}).status, 0);
  EXPECT_THAT(column(summary(), "status"), ElementsAre("unchanged", "faster"));
  EXPECT_THAT(tool.read("out/project.tasks/01-Heavy/report.json"), HasSubstr("fewer blocks of a cooperative launch"));
  EXPECT_THAT(tool.read("out/project.tasks/02-Light/report.json"), HasSubstr("out differs in"));
  const auto pinned = nlohmann::json::parse(tool.read("out/project.captures/02-Light/launch-1/launch.json"));
  EXPECT_EQ(pinned["format"], 2);
  EXPECT_TRUE(pinned["regions"][0]["is_pinned"].get<bool>() && !pinned["regions"][1].contains("is_pinned"));
}

TEST_F(ProjectCapture, FollowsUndeclaredAddressesOnlyForAKernelThatMakesSome) {
  tool.folder.write("k.cu", R"(struct Link { float* to; };
    __global__ void Integer(float* out, const unsigned long* in, int) { *out = *(float*)in[0]; }
    __global__ void Untyped(float* out, const void* in, int) { *out = *static_cast<const Link*>(in)->to; }
    __global__ void Plain(float* out, const void* in, int) { *out = *static_cast<const float*>(in); })");
  launches = {{"_Z7IntegerPfPKmi", 300}, {"_Z7UntypedPfPKvi", 200}, {"_Z5PlainPfPKvi", 100}};
  for (ScriptedLaunch& launch : launches) launch.how = ScriptedLaunch::kIndirect;
  capture();
  for (const auto& [folder, followed] : {std::pair("01-Integer", 1), {"02-Untyped", 1}, {"03-Plain", 0}}) {
    const auto launch =
        nlohmann::json::parse(tool.read(std::string("out/project.captures/") + folder + "/launch-1/launch.json"));
    EXPECT_EQ(launch["format"], 1);
    EXPECT_EQ(launch["regions"].size(), 2 + followed) << folder;
    EXPECT_EQ(launch["regions"][1]["stored_pointers"], followed) << folder;
  }
}

TEST_F(ProjectCapture, OneMoreRunServesAllKernelsWhoseLaunchesDiffer) {
  launches.insert(launches.end(), {{mangled("Light"), 900, 1, 256}, {mangled("Heavy"), 100, 1, 64}});
  capture();
  EXPECT_EQ(program_runs(), "all\nall\n");
  EXPECT_EQ(program_ends(), 2);
  EXPECT_THAT(tool.read("out/project.captures/01-Light/launch.toml"), HasSubstr("capture = \"launch-3\""));
  EXPECT_THAT(tool.read("out/project.captures/02-Heavy/launch.toml"),
              AllOf(HasSubstr("capture = \"launch-1\""), HasSubstr("\"launch-4\"]")));
  EXPECT_EQ(tool.read("out/project.captures/01-Light/launch-3/region-0.bin").size(), sizeof(float) * 256 * 256);
}

TEST_F(ProjectCapture, TellsInstantiationsAndOverloadsApartAndCountsAHeadersKernelOnce) {
  tool.folder.write("k.cuh", transpose_kernel("template <int N> __global__ void Flip") +
                                 transpose_kernel("static __global__ void Shared"));
  tool.folder.write("a.cu", "#include \"k.cuh\"\nvoid* a[] = {(void*)Flip<1>, (void*)Flip<2>};\n" +
                                transpose_kernel("__global__ void Twice") +
                                "__global__ void Twice(int*, int*, int) {}\n");
  tool.folder.write("b.cu", "#include \"k.cuh\"\nvoid* b[] = {(void*)Flip<1>, (void*)Shared};\n");
  write_build(tool.folder, {"a.cu", "b.cu"});
  launches = {{"_Z4FlipILi2EEvPfPKfi", 500}, {"_Z4FlipILi1EEvPfPKfi", 200}, {"_Z4FlipILi1EEvPfPKfi", 200},
              {mangled("Shared"), 300},      {"_Z5TwicePiS_i", 200},        {mangled("Twice"), 100}};
  capture();
  EXPECT_THAT(texts("name"), ElementsAre("Flip<2>", "Flip<1>", "Shared", "Twice(int *, int *, int)",
                                         "Twice(float *, const float *, int)"));
  EXPECT_THAT(texts("unit")[2], EndsWith("b.cu")) << "which uses it";
}

TEST_F(ProjectCapture, TellsStaticKernelsOfOneNameApartOrSaysThatItCannot) {
  const std::string kernel_text = transpose_kernel("static __global__ void Step") + "void* use = (void*)Step;\n";
  for (const char* file : {"a.cu", "c.cu"}) tool.folder.write(file, kernel_text);
  tool.folder.write("b.cu", kernel_text + "__global__ void Other() {}\n");
  write_build(tool.folder, {"a.cu", "b.cu", "c.cu"});
  launches = {{.mangled = mangled("Step"), .microseconds = 300, .neighbours = {"_Z5Otherv"}},
              {"__nv_static_20__56e6030b_4_c_cu_use_" + mangled("Step"), 200},
              {mangled("Step"), 100}};
  capture();
  EXPECT_THAT(texts("unit"), ElementsAre(EndsWith("b.cu"), EndsWith("c.cu"), ""));
  EXPECT_THAT(texts("reason")[2], HasSubstr("do not show which of a.cu:1 and b.cu:1 and c.cu:1"));
}

TEST_F(ProjectCapture, KeepsWhatAProgramRanBeforeItFailedOrHung) {
  launches.front().how = ScriptedLaunch::kThenFail;
  EXPECT_THAT(capture(), HasSubstr("exited with status 7"));
  EXPECT_THAT(texts("name"), ElementsAre("Light"));

  launches.front().how = ScriptedLaunch::kThenHang;
  EXPECT_THAT(capture({"--watch", "3"}), HasSubstr("was ended after 3 s"));
  EXPECT_THAT(column(profile(), "launches"), ElementsAre(2));
}

TEST_F(ProjectCapture, AProgramWithoutKernelsIsAnErrorAndCostsNoEarlierCapture) {
  capture();
  launches.clear();
  const ProcessResult result = all({});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("ended without running a kernel"));
  EXPECT_THAT(texts("name"), ElementsAre("Heavy", "Light"));
  EXPECT_THAT(command({"-p", "build", "--all"}).errors, HasSubstr("add -- PROGRAM"));
  EXPECT_THAT(command({"-p", "build", "--all", "--", "./absent"}).errors, HasSubstr("cannot start ./absent"));
}

TEST_F(ProjectCapture, SavedCapturesBecomeNewTasksWithoutTheProgram) {
  capture();
  tool.folder.write("k.cu", source + "\n");
  const ProcessResult result = command({"-p", "build", "--all", "--slurm", "--launch", "out", "--min-share", "50"});
  EXPECT_THAT(result.output, AllOf(HasSubstr("k.cu has changed since the capture"), HasSubstr("task 1: Heavy"),
                                   Not(HasSubstr("task 2"))));
  EXPECT_EQ(program_runs(), "");
  EXPECT_THAT(command({"-p", "build", "--all", "--launch", "build"}).errors, HasSubstr("build is none"));
}

TEST_F(ProjectCapture, DeviceCountsAmongTheVisibleGpus) {
  capture({"--device", "1"});
  EXPECT_EQ(program_runs(), "1\n");
  EXPECT_THAT(all({"--device", "2"}).errors, HasSubstr("--device 2 names no GPU: GPUs 0 to 1 are visible"));

  tool.settings["CUDA_VISIBLE_DEVICES"] = "1,0";
  capture({"--device", "1"});
  EXPECT_EQ(program_runs(), "0\n");

  tool.settings["CUDA_VISIBLE_DEVICES"] = "1";
  tool.settings["FAKE_GPU_COUNT"] = "1";
  const ProcessResult result = tune({"--device", "1"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("only GPU 0 is visible, with CUDA_VISIBLE_DEVICES='1'"));
}

}  // namespace
}  // namespace autotune::testing

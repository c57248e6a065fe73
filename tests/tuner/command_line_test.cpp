#include <gmock/gmock.h>

#include "tests/tuner/tool.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class CommandLine : public ::testing::Test {
 protected:
  CommandLine() { tool.folder.write("src/k.cu", kTransposeProgram); }

  ProcessResult analyse(const std::string& entry, std::vector<std::string> words = {}) const {
    words.insert(words.begin(), {"src/k.cu", "--entry", entry, "--out", "out", "--no-gpu"});
    return tool.run(words);
  }

  static void expect_bad_input(const ProcessResult& result, const ::testing::Matcher<std::string>& message) {
    EXPECT_EQ(result.status, 2) << result.output;
    EXPECT_THAT(result.errors, message);
  }

  Tool tool;
};

TEST_F(CommandLine, ShowsHelpVersionAndKernels) {
  EXPECT_THAT(tool.run({"--help"}).output, AllOf(StartsWith("Usage:"), HasSubstr("--keep-launch")));
  EXPECT_THAT(tool.run({"--version"}).output, StartsWith("cuda-autotune "));
  EXPECT_EQ(tool.run({"src/k.cu", "--list"}).output, "Transpose\n");
}

TEST_F(CommandLine, WithoutAGpuItSaysSoFirstAndWritesAnUnmeasuredDiff) {
  const ProcessResult result =
      tool.run({"src/k.cu", "--entry", "Transpose", "--out", "out", "--apply"}, {{"CUDA_VISIBLE_DEVICES", ""}});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output,
              AllOf(StartsWith("No GPU"), HasSubstr("src/k.cu:7:81: warning: 32-way"), Not(HasSubstr("faster")),
                    HasSubstr("Nothing was applied"), HasSubstr("patch -p1 < out/unmeasured.diff")));
  EXPECT_EQ(tool.report()["outcome"], "unmeasured");
  EXPECT_EQ(tool.report()["variants"][1]["status"], "compiled");
  EXPECT_EQ(tool.read("out/best.diff"), "");
  EXPECT_EQ(tool.read("src/k.cu"), kTransposeProgram);

  EXPECT_EQ(run_program({"git", "apply", "out/unmeasured.diff"}, {tool.folder.path()}).status, 0);
  EXPECT_NE(tool.read("src/k.cu"), kTransposeProgram);
}

TEST_F(CommandLine, AFileThatHasAdoptedItsVariantsCanChangeAndBeTunedAgain) {
  ASSERT_EQ(analyse("Transpose", {"--recipe", "pad(tile,1)"}).status, 0);
  EXPECT_THAT(tool.read("out/variants.cuh"), HasSubstr("//   1  pad(tile,1) (unverified)"));

  tool.folder.write("src/k.cu", R"(
__global__ void Transpose(float* data) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
#include "../out/variants.cuh"
int main() { Transpose_variants(1, dim3(32, 4))(nullptr); }
)");
  const ProcessResult result = analyse("Transpose", {"--recipe", "pad(tile,3)"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.report()["confirmed_on"], "file");
  EXPECT_EQ(tool.report()["launch"]["block"], nlohmann::json({32, 4, 1}));
  EXPECT_EQ(tool.report()["shipped"], nlohmann::json::array({"pad(tile,3)"}));
}

TEST_F(CommandLine, ARecipeIsTriedAloneWithTheUsersFlagsAndNoMain) {
  const std::string program = kTransposeProgram;
  tool.folder.write("include/transpose.cuh", program.substr(0, program.find("int main")));
  tool.folder.write("src/k.cu", "#if WANTED == 2\n#include <transpose.cuh>\n#endif\n");
  const ProcessResult result =
      analyse("Transpose", {"--recipe", "pad(tile,3)", "-Iinclude", "-DWANTED=2", "--arch", "sm_80"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.report()["variants"].size(), 2);
  EXPECT_EQ(tool.report()["best"]["recipe"], "pad(tile,3)");
  EXPECT_EQ(tool.report()["best"]["resources"]["shared_bytes"], 32 * 35 * 4);
  EXPECT_THAT(tool.read("out/unmeasured.diff"), StartsWith("--- a/include/transpose.cuh\n"));
}

TEST_F(CommandLine, AnEditThatWouldBreakLargeBlocksIsGuarded) {
  tool.folder.write("src/k.cu", kManySumsProgram);
  const ProcessResult result = analyse("Sums", {"--only", "registers"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.report()["best"]["diff"], "guarded");
  EXPECT_THAT(result.output, HasSubstr("largest block"));
}

TEST_F(CommandLine, KeepLaunchRefusesThatEdit) {
  tool.folder.write("src/k.cu", kManySumsProgram);
  const ProcessResult result = analyse("Sums", {"--only", "registers", "--keep-launch"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(tool.read("out/unmeasured.diff"), "");
  EXPECT_THAT(result.output, HasSubstr("--keep-launch rules out"));
}

TEST_F(CommandLine, BadUsageAndMissingFilesExitWithTwo) {
  expect_bad_input(tool.run({"src/k.cu", "--fast"}), HasSubstr("--fast"));
  expect_bad_input(tool.run({"absent.cu", "--entry", "K"}), HasSubstr("no file absent.cu"));
  expect_bad_input(tool.run({"src", "--entry", "K"}), HasSubstr("src is not a source file"));
  expect_bad_input(analyse("Transpose", {"--recipe", "pad(tile"}), HasSubstr("pad(tile"));
}

TEST_F(CommandLine, AnUnknownEntryListsTheKernelsAndLeavesNoStaleDiff) {
  tool.folder.write("out/report.json", kEarlierReport);
  const std::filesystem::path stale = tool.folder.write("out/unmeasured.diff", kEarlierDiff);
  expect_bad_input(analyse("Flip"), AllOf(HasSubstr("Flip"), HasSubstr("Transpose")));
  EXPECT_FALSE(exists(stale));
  EXPECT_EQ(tool.read("out/earlier-results/unmeasured.diff"), kEarlierDiff);
}

TEST_F(CommandLine, DeviceCodeThatNvccRejectsGetsItsMessage) {
  tool.folder.write("src/k.cu", "__global__ void K(int* p) { *p = misspelt; }\n");
  expect_bad_input(analyse("K"), AllOf(HasSubstr("nvcc cannot compile src/k.cu"), HasSubstr("misspelt")));

  // Clang takes a function that is constexpr for device code too, and nvcc does not.
  tool.folder.write("src/k.cu",
                    "constexpr int twice(int n) { return 2 * n; }\n__global__ void K(int* p) { *p = twice(*p); }\n");
  expect_bad_input(analyse("K"), AllOf(HasSubstr("nvcc cannot compile src/k.cu"), HasSubstr("twice")));
}

TEST_F(CommandLine, BrokenHostCodeStillGetsADiff) {
  tool.folder.write("src/k.cu", kTransposeProgram + std::string("int broken() { return misspelt; }\n"));
  const ProcessResult result = analyse("Transpose", {"--recipe", "pad(tile,1)"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(HasSubstr("no launch can be captured"), HasSubstr("misspelt")));
  EXPECT_EQ(tool.report()["confirmed_on"], "slice");
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("+  __shared__ float tile["));
}

TEST_F(CommandLine, ABareKernelGetsALaunchThatCanBeGivenBack) {
  const std::string program = kTransposeProgram;
  tool.folder.write("src/k.cu", program.substr(0, program.find("int main")));
  const ProcessResult inferred = analyse("Transpose", {"--recipe", "pad(tile,1)"});
  ASSERT_EQ(inferred.status, 0) << inferred.errors;
  EXPECT_THAT(inferred.output, AllOf(HasSubstr("Inferred a launch"), HasSubstr("assumed block 32x32")));
  const nlohmann::json grid = tool.report()["launch"]["grid"];

  const std::string edited = tool.read("out/launch.toml") + "# mine\n";
  tool.folder.write("out/launch.toml", edited);
  const ProcessResult given = analyse("Transpose", {"--recipe", "pad(tile,1)", "--launch", "out/launch.toml"});
  ASSERT_EQ(given.status, 0) << given.errors;
  EXPECT_THAT(given.output, Not(HasSubstr("assumed")));
  EXPECT_EQ(tool.report()["launch"]["source"], "spec");
  EXPECT_EQ(tool.report()["launch"]["grid"], grid);
  EXPECT_EQ(tool.read("out/launch.toml"), edited);

  const ProcessResult again = analyse("Transpose", {"--recipe", "pad(tile,1)"});
  ASSERT_EQ(again.status, 0) << again.errors;
  EXPECT_THAT(again.output, AllOf(HasSubstr("does not use out/launch.toml"), HasSubstr("edit out/launch.2.toml")));
  EXPECT_EQ(tool.read("out/launch.toml"), edited);
}

TEST_F(CommandLine, TheUsersFilesInTheOutputFolderSurvive) {
  const auto names = {"report.json", "project.json", "launch.toml", "report.html", "best.diff"};
  for (const char* name : names) tool.folder.write(name, "mine");
  const ProcessResult result = tool.run(
      {"src/k.cu", "--entry", "Transpose", "--no-gpu", "--recipe", "pad(tile,1)", "--arg", "side=64", "--out", "."});
  ASSERT_EQ(result.status, 0) << result.errors;
  for (const char* name : names) EXPECT_EQ(tool.read(name), "mine") << name;
  EXPECT_THAT(result.output, HasSubstr("this run's is ./report.2.json"));
  EXPECT_THAT(tool.read("report.2.json"), HasSubstr("pad(tile,1)"));
}

TEST_F(CommandLine, ABareKernelGetsAGuardedDiffUnlessAProgramLaunchesItElsewhere) {
  const std::string kernel = "__global__ void Twice(T* data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }\n";
  for (const std::string& source :
       {"template <class T> " + kernel + "template __global__ void Twice(float*);\n", "using T = float;\n" + kernel}) {
    tool.folder.write("src/k.cu", source);
    const ProcessResult result = analyse("Twice", {"--recipe", "merge(x,2)"});
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, HasSubstr("call Twice_launch from your launch sites"));
    EXPECT_EQ(tool.report()["best"]["launcher_to_call"], "Twice_launch");
  }

  tool.folder.write("saved/launch.json", R"json({"format": 1, "kernel": "Twice(float*)", "regions": [],
    "arguments": [[0, 0, 0, 0, 0, 0, 0, 0]], "relocations": [],
    "shape": {"grid": {"x": 4, "y": 1, "z": 1}, "block": {"x": 32, "y": 1, "z": 1}, "shared_bytes": 0}})json");
  const ProcessResult result = analyse("Twice", {"--recipe", "merge(x,2)", "--launch", "saved"});
  EXPECT_THAT(result.output, HasSubstr("the program's launch is not in this file")) << result.errors;
  EXPECT_EQ(tool.read("out/unmeasured.diff"), "");
}

TEST_F(CommandLine, AForcedHeaderAndFlagsForPtxasReachEveryCompiler) {
  const std::string program = kTransposeProgram;
  tool.folder.write("include/transpose.cuh", program.substr(0, program.find("int main")));
  tool.folder.write("src/k.cu", program.substr(program.find("int main")));
  tool.folder.write("build/compile_commands.json", R"([{"directory": ".", "file": "../src/k.cu",
    "command": "nvcc -include ../include/transpose.cuh -Xptxas -O2,-dlcm=cg -c ../src/k.cu"}])");
  const ProcessResult result = analyse("Transpose", {"--recipe", "pad(tile,1)", "-p", "build"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, AllOf(Not(HasSubstr("not used")), Not(HasSubstr("cannot compile"))));
  EXPECT_EQ(tool.report()["best"]["resources"]["shared_bytes"], 32 * 33 * 4);
  EXPECT_THAT(tool.read("out/unmeasured.diff"), StartsWith("--- a/include/transpose.cuh\n"));
}

TEST_F(CommandLine, ALaunchThroughAMacroGetsAnInPlaceDiffAndWordOfTheRest) {
  const std::string program = kTransposeProgram;
  tool.folder.write("src/k.cu", program.substr(0, program.find("int main")) +
                                    "#define RUN(kernel, p) kernel<<<dim3(2, 2), dim3(32, 32)>>>(p, p + 4096, 64)\n"
                                    "void run(float* p) { RUN(Transpose, p); }\n");
  ASSERT_EQ(analyse("Transpose", {"--only", "pad"}).status, 0);
  EXPECT_EQ(tool.report()["best"]["diff"], "in-place");

  tool.folder.write("src/k.cu",
                    "__global__ void Twice(float* p) { p[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }\n"
                    "void run(void** p) { cudaLaunchKernel((void*)Twice, 4, 32, p); }\n");
  EXPECT_THAT(analyse("Twice", {"--recipe", "merge(x,2)"}).output, HasSubstr("no launch can be sent to one"));
  EXPECT_EQ(tool.read("out/unmeasured.diff"), "");
}

TEST_F(CommandLine, SpacesAndAccentsInThePathChangeNothing) {
  const std::string file = "mon caf\xc3\xa9/a b.cu";
  tool.folder.write(file, kTransposeProgram);
  const ProcessResult result =
      tool.run({file, "--entry", "Transpose", "--out", "out", "--no-gpu", "--recipe", "pad(tile,1)"});
  ASSERT_EQ(result.status, 0) << result.errors;
  ASSERT_EQ(run_program({"git", "apply", "out/unmeasured.diff"}, {tool.folder.path()}).status, 0);
  EXPECT_THAT(tool.read(file), HasSubstr("tile[32][32 + 1]"));
}

TEST_F(CommandLine, ACaptureOfAnotherKernelIsBadInput) {
  tool.folder.write("saved/launch.json", R"json({"format": 1, "kernel": "Other()", "arguments": [], "regions": [],
    "shape": {"grid": {"x": 4, "y": 1, "z": 1}, "block": {"x": 32, "y": 1, "z": 1}, "shared_bytes": 0},
    "relocations": []})json");
  expect_bad_input(analyse("Transpose", {"--launch", "saved"}), HasSubstr("saved is a capture of Other()"));
}

TEST_F(CommandLine, TakesTheBuildsFlagsAndDoesWithoutAHostOnlyHeader) {
  const std::string program = kTransposeProgram;
  tool.folder.write("include/transpose.cuh", program.substr(0, program.find("int main")));
  tool.folder.write("src/k.cu", "#if WANTED == 2\n#include <transpose.cuh>\n#endif\n#include <absent_gui.h>\n");
  tool.folder.write("build/compile_commands.json", R"([{"directory": ".", "file": "../src/k.cu",
    "command": "nvcc -I../include -DWANTED=2 --use_fast_math -maxrregcount 32 -dlto -c ../src/k.cu"}])");
  const ProcessResult result = analyse("Transpose", {"--recipe", "pad(tile,1)", "-p", "build"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output,
              AllOf(HasSubstr("not used: --dlink-time-opt"), HasSubstr("absent_gui.h"), Not(HasSubstr("NVRTC"))));
  EXPECT_THAT(tool.read("out/unmeasured.diff"), StartsWith("--- a/include/transpose.cuh\n"));
}

TEST_F(CommandLine, WithoutAGpuMissingValuesAreNamedAndTheRunGoesOn) {
  tool.folder.write("src/k.cu", kGatherKernel);
  const ProcessResult result = analyse("Gather", {"--only", "pad"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.output, HasSubstr("cannot be run without these values"));
  EXPECT_EQ(tool.report()["launch"]["source"], "assumed");
  EXPECT_THAT(tool.read("out/launch.toml"), HasSubstr("# index = {"));
}

}  // namespace
}  // namespace autotune::testing

// The whole command on a build of several units, on the fake GPU.
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kLaunch = R"(__global__ void Transpose(float*, const float*, int);
void run(float* out, float* in) { Transpose<<<dim3(SIDE / 32, SIDE / 32), dim3(32, 32)>>>(out, in, SIDE); }
)";

class OtherUnits : public FakeGpu {
 protected:
  OtherUnits() {
    tool.folder.write("other.cu", kLaunch);
    tool.folder.write("compile_commands.json", R"([{"directory": ".", "file": "k.cu", "command": "nvcc -c k.cu"},
        {"directory": ".", "file": "other.cu", "command": "nvcc -DSIDE=128 -dc other.cu"}])");
  }

  std::string output_of(std::vector<std::string> words) {
    words.insert(words.end(), {"-p", ".", "--recipe", "specialize(block,32,32,1) pad(tile,1)"});
    const ProcessResult result = tune(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  std::string refusals() const { return tool.report()["refusals"].dump(); }
};

TEST_F(OtherUnits, AreCompiledWithTheirOwnFlagsCachedAndPatched) {
  output_of({});
  EXPECT_THAT(tool.read("out/best.diff"), AllOf(HasSubstr("+++ b/k.cu"), HasSubstr("+++ b/other.cu")));
  EXPECT_TRUE(has_only_cached_work(output_of({})));

  tool.folder.write("other.cu", kLaunch + std::string("int edited;\n"));
  EXPECT_THAT(output_of({"--apply"}), AllOf(Not(HasSubstr("From the cache: the search")), HasSubstr("Applied")));
  EXPECT_THAT(tool.read("other.cu"), AllOf(HasSubstr("Transpose_launch(dim3(SIDE"), HasSubstr("int edited;")));
}

TEST_F(OtherUnits, OneThatTheDiffBreaksRefusesIt) {
  tool.folder.write("other.cu", kLaunch + std::string("#ifdef __NVCC__\nstatic_assert(__LINE__ == 4);\n#endif\n"));
  EXPECT_THAT(output_of({}), HasSubstr("No change"));
  EXPECT_THAT(refusals(), HasSubstr("nvcc cannot compile other.cu with the diff: error: static assertion failed"));
}

TEST_F(OtherUnits, OneThatNvccRejectsAnywayIsNotPatched) {
  tool.folder.write("other.cu", kLaunch + std::string("#ifdef __NVCC__\n#error no\n#endif\n"));
  EXPECT_THAT(output_of({}), HasSubstr("No change"));
  EXPECT_THAT(refusals(), HasSubstr("nvcc cannot compile other.cu even as it is"));
}

TEST_F(OtherUnits, OneThatClangCannotParseIsNamed) {
  tool.folder.write("other.cu", "#include \"absent.h\"\n" + std::string(kLaunch));
  EXPECT_THAT(output_of({}), HasSubstr("leaves the launch at other.cu:3 alone: Clang cannot parse other.cu"));
  EXPECT_THAT(tool.read("out/best.diff"), Not(HasSubstr("other.cu")));
}

// Alone, the file would get an in-place diff: it instantiates the template for a small array only.
TEST_F(OtherUnits, TheirInstancesOfATemplateMustStillTakeEveryBlock) {
  std::string sums = kManySumsProgram;
  sums = "template <int N>" + sums.substr(0, sums.find("int main"));
  tool.folder.write("sums.cuh", sums.replace(sums.find("80"), 2, "N"));
  tool.folder.write("k.cu", "#include \"sums.cuh\"\nvoid small() { Sums<4><<<512, 128>>>(0, 0, 64, 3); }");
  tool.folder.write("other.cu", "#include \"sums.cuh\"\nvoid large() { Sums<80><<<512, 128>>>(0, 0, 64, 78); }");
  const ProcessResult result =
      tool.run({"k.cu", "--entry", "Sums", "--out", "out", "-p", ".", "--no-gpu", "--recipe", "registers(sum)"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(tool.report()["finalists"][0]["why_guarded"], AllOf(HasSubstr("in other.cu"), HasSubstr("largest block")));
}

}  // namespace
}  // namespace autotune::testing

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
  script.requests = {{.when = {{"do", "profile"}}, .reply = {{"result", nlohmann::json::array()}}}};
  output_of({});
  EXPECT_THAT(tool.read("out/best.diff"), AllOf(HasSubstr("+++ b/k.cu"), HasSubstr("+++ b/other.cu")));
  EXPECT_TRUE(has_only_cached_work(output_of({})));

  tool.folder.write("other.cu", kLaunch + std::string("int edited;\n"));
  EXPECT_THAT(output_of({"--apply"}), AllOf(Not(HasSubstr("From the cache: the search")), HasSubstr("Applied")));
  EXPECT_THAT(tool.read("other.cu"), AllOf(HasSubstr("Transpose_launch(dim3(SIDE"), HasSubstr("int edited;")));
}

TEST_F(OtherUnits, OneThatTheDiffBreaksRefusesIt) {
  tool.folder.write("other.cu", kLaunch + std::string("#ifdef __NVCC__\nstatic_assert(__LINE__ == 4);\n#endif\n"));
  EXPECT_THAT(output_of({}), HasSubstr("but not as a diff"));
  EXPECT_THAT(refusals(), HasSubstr("nvcc cannot compile other.cu with the diff: error: static assertion failed"));
}

TEST_F(OtherUnits, OneThatNvccRejectsAnywayIsNotPatched) {
  tool.folder.write("other.cu", kLaunch + std::string("#ifdef __NVCC__\n#error no\n#endif\n"));
  EXPECT_THAT(output_of({}), HasSubstr("but not as a diff"));
  EXPECT_THAT(refusals(), HasSubstr("nvcc cannot compile other.cu even as it is"));
}

TEST_F(OtherUnits, OneThatClangCannotParseIsNamed) {
  tool.folder.write("other.cu", "#include \"absent.h\"\n" + std::string(kLaunch));
  EXPECT_THAT(output_of({}), HasSubstr("leaves the launch at other.cu:3 alone: Clang cannot parse other.cu"));
  EXPECT_THAT(tool.read("out/best.diff"), Not(HasSubstr("other.cu")));
}

// Alone, the file would get an in-place diff: it instantiates the template for a small array only.
TEST_F(OtherUnits, TheirInstancesOfATemplateKeepTheirLayout) {
  tool.folder.write("flip.cuh", R"(template <int Rows> __global__ void Flip(float* out) {
  __shared__ float tile[Rows][32];
  tile[threadIdx.y][threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
})");
  tool.folder.write("k.cu", "#include \"flip.cuh\"\nvoid small() { Flip<32><<<1, dim3(32, 32)>>>(0); }");
  tool.folder.write("other.cu", "#include \"flip.cuh\"\nvoid large() { Flip<384><<<1, dim3(32, 32)>>>(0); }");
  const ProcessResult result =
      tool.run({"k.cu", "--entry", "Flip", "--out", "out", "-p", ".", "--no-gpu", "--recipe", "pad(tile,1)"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(tool.read("out/unmeasured.diff"), HasSubstr("tile[Rows][Rows == 32 ? 32 + 1 : 32]"));
}

}  // namespace
}  // namespace autotune::testing

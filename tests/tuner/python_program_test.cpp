// --all without a build, on a real Python that has the fake program in it and a stand-in for PyTorch.
#include "tests/tuner/fake/fake_project.h"

namespace autotune::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Each buffer is a pool of two blocks, of which the launch points to the second.
constexpr const char* kScript = R"(import ctypes, os, sys, types

program = ctypes.CDLL(os.environ["LD_PRELOAD"])
program.fake_buffer.restype = ctypes.c_uint64
if os.path.exists("extension/extension.so"):
    ctypes.CDLL("extension/extension.so")

def snapshot():
    blocks = [{"size": 4 * 128 * 128, "state": state} for state in ("inactive", "active_allocated")]
    return [{"address": program.fake_buffer(index), "blocks": blocks} for index in (0, 1)]

cuda = types.SimpleNamespace(is_initialized=lambda: True, memory_snapshot=snapshot)
sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
program.main(2, (ctypes.c_char_p * 2)(b"", b"launches.json"))
)";

constexpr const char* kNinja = R"(rule cuda_compile
  command = nvcc -MD -MF $out.d -DTORCH_EXTENSION_NAME=extension --compiler-options '-fPIC' -c $in -o $out
build k.cuda.o: cuda_compile ../k.cu
)";

class PythonProgram : public FakeProject {
 protected:
  PythonProgram() {
    tool.folder.write("train.py", kScript);
    launches = {{mangled("Heavy"), 200, 3}, {"_ZN2at6native11elementwiseEv", 50}};
    launches[0].side = 128;
    launches[0].mappings = 2;
  }

  void build_extension() const {
    tool.folder.write("extension/build.ninja", kNinja);
    tool.folder.write("extension/e.c", "__attribute__((section(\".nv_fatbin\"))) char code = 1;");
    ASSERT_EQ(run_program({"gcc", "-shared", "e.c", "-o", "extension.so"}, {tool.folder.path() / "extension"}).status,
              0);
  }

  ProcessResult train() const {
    const std::string python = run_program({"python3", "-c", "import sys; print(end=sys.executable)"}, {}).output;
    return command({"--all", "--only", "pad", "--", "env", std::string("LD_PRELOAD=") + AUTOTUNE_FAKE_EXTENSION, python,
                    "train.py"});
  }
};

TEST_F(PythonProgram, NeedsNoBuildAndRecordsOnlyItsTensorsOfAPool) {
  build_extension();
  const ProcessResult result = train();
  ASSERT_EQ(result.status, 0) << result.output << result.errors;
  EXPECT_THAT(column(summary(), "status"), ElementsAre("faster", "no-source"));
  EXPECT_THAT(tool.read("out/best.diff"), AllOf(HasSubstr("--- a/k.cu"), HasSubstr("tile[32][32 + 1]")));
  const auto launch = nlohmann::json::parse(tool.read("out/project.captures/01-Heavy/launch-1/launch.json"));
  EXPECT_EQ(launch["format"], 3);
  for (const int region : {0, 1}) {
    EXPECT_EQ(launch["regions"][region]["bytes"], 4 * 128 * 128);
    EXPECT_EQ(launch["regions"][region]["is_pooled"], true);
  }
}

TEST_F(PythonProgram, SaysWhatToGiveWhereNoExtensionIsFound) {
  ProcessResult result = train();
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("loads no CUDA extension"), HasSubstr("--build COMMAND")));
  result = command({"--all", "--", AUTOTUNE_FAKE_PROGRAM, "launches.json"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("--all needs the build, since the program is not Python's"));
}

}  // namespace
}  // namespace autotune::testing

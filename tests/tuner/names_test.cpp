// nvcc gives its own commands to a shell, but nothing in a name may be run or expanded.
#include "tests/tuner/fake/fake_gpu.h"

namespace autotune::testing {
namespace {

using ::testing::HasSubstr;

class OddNames : public FakeGpu {
 protected:
  ~OddNames() override { EXPECT_FALSE(exists(tool.folder.path() / "ran")); }

  const std::string odd = "it's a \"b\", $(touch ran) `touch ran` $HOME \\;";
};

TEST_F(OddNames, OfFilesFoldersAndMacrosReachNvccAsTheyAre) {
  const std::string file = odd + "/" + odd + ".cu";
  tool.folder.write(odd + "/beside.h", "constexpr char kText[] = TEXT;\n");
  tool.folder.write(odd + "/" + odd + "/below.h",
                    "static_assert(sizeof kText == sizeof \"$(touch ran) `touch ran`\");\n");
  tool.folder.write(file, "#include \"beside.h\"\n#include <below.h>\n" + kernel);
  script.requests = {{.when = {{"do", "profile"}}, .reply = {{"result", nlohmann::json::array()}}}};
  home.write(kScriptFile, nlohmann::json(script).dump());
  const std::vector<std::string> words{file,
                                       "-I" + odd + "/" + odd,
                                       "-DTEXT=\"$(touch ran) `touch ran`\"",
                                       "--out",
                                       odd + "/out",
                                       "--entry=Transpose",
                                       "--grid=4,4",
                                       "--block=32,32",
                                       "--arg=side=128",
                                       "--recipe=pad(tile,1)"};
  const ProcessResult result = tool.run(words);
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(nlohmann::json::parse(tool.read(odd + "/out/report.json"))["confirmed_on"], "file") << result.output;
  EXPECT_THAT(tool.run(words).output, ::testing::Truly(has_only_cached_work));

  EXPECT_EQ(run_program({"git", "apply", "--check", odd + "/out/best.diff"}, {tool.folder.path()}).status, 0);
  const std::string command = result.output.substr(result.output.rfind("patch -p1"));
  EXPECT_EQ(run_program({"sh", "-c", command}, {tool.folder.path()}).status, 0) << command;
  EXPECT_THAT(tool.read(file), HasSubstr("tile[32][32 + 1]"));
}

TEST_F(OddNames, ThatCannotBeShieldedAreRefused) {
  tool.folder.write("compile_commands.json", R"json([{"directory": ".", "file": "k.cu",
    "arguments": ["nvcc", "-Xptxas", "-O2;touch${IFS}ran", "k.cu"]}])json");
  const ProcessResult flag = tune({"-p", "."});
  EXPECT_EQ(flag.status, 2);
  EXPECT_THAT(flag.errors, HasSubstr("would give the flag -Xptxas=-O2;touch"));

  tool.settings["XDG_CACHE_HOME"] = tool.cache.path() / odd;
  const ProcessResult scratch = tune({});
  EXPECT_EQ(scratch.status, 2);
  EXPECT_THAT(scratch.errors, HasSubstr("Set XDG_CACHE_HOME"));
}

}  // namespace
}  // namespace autotune::testing

#include "tuner/source/compile_commands.h"

#include <gmock/gmock.h>

#include "tests/support/files.h"
#include "tuner/cli/options.h"

namespace autotune::tuner {
namespace {

using ::testing::ElementsAre;

class CompileCommands : public ::testing::Test {
 protected:
  // `command` is a JSON key and its value.
  void write(const std::string& command) {
    folder.write("build/compile_commands.json", R"([{"directory": ".", "file": "other.cu", "command": "nvcc -DOTHER"},
      {"directory": ")" + build + R"(", "file": "../k.cu", )" +
                                                    command + "}]");
  }

  void expect_rejected(const std::string& words) {
    EXPECT_THAT([&] { read_compile_commands(build, file); },
                ::testing::ThrowsMessage<rewriter::InputError>(::testing::HasSubstr(words)));
  }

  testing::TempFolder folder;
  std::string build = folder.path() / "build";
  std::string file = folder.write("k.cu", "");
};

TEST_F(CompileCommands, TakesWhatCMakeWritesForNvcc) {
  folder.write("build/includes.rsp", "-I\"my headers\" -isystem=/opt/a\n-isystem /opt/b");
  write(R"("command": "nvcc -DA=1,B -DTEXT=\\\"x\\\" -UB --options-file includes.rsp -std=c++20 --use_fast_math )"
        R"(-Xcompiler -DHOST -ftz=false --expt-relaxed-constexpr -G -gencode arch=compute_80,code=sm_80 -c ../k.cu")");
  const BuildFlags flags = read_compile_commands(build, file);
  EXPECT_THAT(flags.source.include_dirs, ElementsAre(build + "/my headers", "/opt/a", "/opt/b"));
  EXPECT_THAT(flags.source.defines, ElementsAre("A=1", "TEXT=\"x\""));
  EXPECT_EQ(flags.source.standard, "c++20");
  EXPECT_TRUE(flags.source.use_fast_math);
  EXPECT_THAT(flags.extra.code_generation, ElementsAre("--ftz=false"));
  EXPECT_THAT(flags.extra.nvcc_only, ElementsAre("--expt-relaxed-constexpr"));
  EXPECT_THAT(flags.ignored, ElementsAre("-G"));
}

TEST_F(CompileCommands, TakesForcedHeadersAndFlagsForPtxas) {
  folder.write("config.h", "");
  write(R"("command": "nvcc -include ../config.h --pre-include=cstdint -Xptxas -v,-O2 -Xptxas='-dlcm=cg -g' -dc")");
  const BuildFlags flags = read_compile_commands(build, file);
  EXPECT_THAT(flags.source.pre_includes, ElementsAre(folder.path() / "config.h", "cstdint"));
  EXPECT_THAT(flags.extra.code_generation, ElementsAre("-Xptxas=-O2", "-Xptxas=-dlcm=cg"));
  EXPECT_THAT(flags.ignored, ElementsAre("-Xptxas -g", "-dc"));
}

TEST_F(CompileCommands, TheCommandLineGoesOnTop) {
  write(R"("arguments": ["nvcc", "-D", "N=1", "-DM", "-I/theirs", "--std", "c++14"])");
  const Options options = parse_options({file, "--entry", "K", "-p", build, "-DN=2", "-Imine", "--std=c++20"});
  EXPECT_THAT(options.source.defines, ElementsAre("M", "N=2"));
  EXPECT_THAT(options.source.include_dirs, ElementsAre("mine", "/theirs"));
  EXPECT_EQ(options.source.standard, "c++20");
}

TEST_F(CompileCommands, ListsEveryUnitWithItsLanguage) {
  folder.write("build/compile_commands.json", R"([{"directory": ".", "file": "../k.cu", "command": "nvcc -DA"},
      {"directory": ".", "file": "host.cpp", "command": "nvcc -Iinc"},
      {"directory": ".", "file": "device.cpp", "arguments": ["nvcc", "-x", "cu"]},
      {"directory": ".", "file": "../k.cu", "command": "g++ -x c++"}])");
  const std::vector<BuildUnit> units = list_units(build);
  const auto is_cuda = [](bool value) { return ::testing::Field(&BuildUnit::is_cuda, value); };
  ASSERT_THAT(units, ElementsAre(is_cuda(true), is_cuda(false), is_cuda(true), is_cuda(false)));
  EXPECT_EQ(units[0].flags.source.file, file);
  EXPECT_THAT(units[0].flags.source.defines, ElementsAre("A"));
  EXPECT_THAT(units[1].flags.source.include_dirs, ElementsAre(build + "/inc"));
}

TEST_F(CompileCommands, EachMistakeIsNamed) {
  expect_rejected("there is no");
  write(R"("command": "nvcc -optf absent.rsp")");
  expect_rejected("absent.rsp is not there");
  folder.write("build/absent.rsp", "-optf absent.rsp");
  expect_rejected("includes itself");
  write(R"("command": 3)");
  expect_rejected("cannot read");
  folder.write("build/compile_commands.json", "[]");
  expect_rejected("has no command for");
}

}  // namespace
}  // namespace autotune::tuner

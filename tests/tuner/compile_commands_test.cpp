#include "tuner/source/compile_commands.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "rewriter/chosen_code.h"
#include "tests/support/files.h"
#include "tuner/options/options.h"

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
  EXPECT_THAT(flags.source.defines, ElementsAre("HOST", "A=1", "TEXT=\"x\""));
  EXPECT_EQ(flags.source.standard, "c++20");
  EXPECT_TRUE(flags.source.use_fast_math);
  EXPECT_THAT(flags.extra.code_generation, ElementsAre("--ftz=false"));
  EXPECT_THAT(flags.extra.nvcc_only, ElementsAre("-UB", "--expt-relaxed-constexpr", "--device-debug"));
  EXPECT_THAT(flags.extra.beyond_nvrtc, ElementsAre("--device-debug"));
  EXPECT_THAT(flags.extra.system_dirs, ElementsAre("/opt/a", "/opt/b"));
}

TEST_F(CompileCommands, TakesForcedHeadersAndFlagsForPtxas) {
  folder.write("config.h", "");
  write(R"("command": "nvcc -include ../config.h --pre-include=cstdint -Xptxas -v,-O2 -Xptxas='-dlcm=cg -g' -dc")");
  const BuildFlags flags = read_compile_commands(build, file);
  EXPECT_THAT(flags.source.pre_includes, ElementsAre(folder.path() / "config.h", "cstdint"));
  EXPECT_THAT(flags.extra.code_generation, ElementsAre("-Xptxas=-O2", "-Xptxas=-dlcm=cg"));
  EXPECT_THAT(flags.extra.nvcc_only, ElementsAre("-Xptxas=-g", "-rdc=true"));
}

TEST_F(CompileCommands, AFlagReachesNvccUnlessItIsKnownNotToMatter) {
  write(R"("command": "cd . && ccache /opt/bin/nvcc -restrict -ccbin ../bin/g++ -next -then 2 -last=x/y ../k.cu -O3 )"
        R"(-Werror all-warnings -lineinfo -MD -MF k.d -keep -keep-dir . -time t.csv -lcublas -c -o k.o && mv -f a b")");
  const BuildFlags flags = read_compile_commands(build, file);
  EXPECT_THAT(flags.extra.beyond_nvrtc, ElementsAre("--restrict", "-next", "-then=2", "-last=" + build + "/x/y"));
  EXPECT_THAT(flags.extra.whole_files, ElementsAre("--optimize=3", "--Werror=all-warnings"));
  EXPECT_THAT(flags.source.project->units[1].nvcc_flags,
              ElementsAre("--restrict", "-ccbin=" + build + "/../bin/g++", "--forward-unknown-to-host-compiler",
                          "-next", "-then=2", "-last=" + build + "/x/y", "--optimize=3", "--Werror=all-warnings"));
}

TEST_F(CompileCommands, TheHostCompilersFlagsAreReadInEachSpelling) {
  write(R"("arguments": ["nvcc", "-DA=2", "-Iown", "--compiler-options", "'-fPIC'", "-Xcompiler=-DA=1,-DB -I host",
    "-Xcompiler", "-MD,-MF", "-Xcompiler", "k.d", "-fopenmp", "-Wall", "-Wl,-z,now", "-Wp,-DC,-UD", "-iquote", "quoted",
    "-Xcompiler=-funsigned-char,-fnext,-save-temps,-fplugin=/p.so,-stdlib=libc++"])");
  const BuildFlags flags = read_compile_commands(build, file);
  EXPECT_THAT(flags.source.defines, ElementsAre("B", "C", "A=2"));
  EXPECT_THAT(flags.source.include_dirs, ElementsAre(build + "/host", build + "/quoted", build + "/own"));
  EXPECT_THAT(flags.source.parser_flags, ElementsAre("-D_OPENMP=201511", "-UD", "-funsigned-char"));
  EXPECT_EQ(flags.source.standard, "c++17");
  EXPECT_THAT(flags.extra.nvcc_only,
              ElementsAre("-Xcompiler=-fPIC", "-Xcompiler=-fopenmp", "-UD", "-Xcompiler=-funsigned-char",
                          "-Xcompiler=-fnext", "-Xcompiler=-stdlib=libc++"));
  EXPECT_THAT(flags.extra.whole_files, ElementsAre("-Xcompiler=-Wall"));
  EXPECT_THAT(flags.ignored, ElementsAre("-Xcompiler -fplugin=/p.so"));
}

TEST_F(CompileCommands, TheEnvironmentsFlagsGoAroundTheCommands) {
  write(R"("command": "nvcc -DFIRST=2 -DLAST=2")");
  setenv("NVCC_PREPEND_FLAGS", "-DFIRST=1", 1);
  setenv("NVCC_APPEND_FLAGS", "-DLAST=3", 1);
  EXPECT_THAT(read_compile_commands(build, file).source.defines, ElementsAre("FIRST=2", "LAST=3"));
  EXPECT_THAT(parse_options({file, "--entry", "K"}).source.defines, ElementsAre("FIRST=1", "LAST=3"));
  unsetenv("NVCC_PREPEND_FLAGS");
  unsetenv("NVCC_APPEND_FLAGS");
}

TEST_F(CompileCommands, TheCodeIsThatWhichTheGpuWouldRunOfTheBuilds) {
  const auto built_for = [&](const std::string& gpu, const std::string& flags) {
    write(R"("command": "nvcc )" + flags + '"');
    rewriter::SourceOptions source = read_compile_commands(build, file).source;
    source.arch = gpu;
    return rewriter::code_that_runs(source).source + " " + rewriter::code_that_runs(source).machine;
  };
  const std::string several =
      "-gencode arch=compute_80,code=sm_80 --generate-code=arch=compute_86,code=[compute_86,sm_86]";
  EXPECT_EQ(built_for("sm_80", several), "sm_80 sm_80");
  EXPECT_EQ(built_for("sm_89", several), "sm_86 sm_86");
  EXPECT_EQ(built_for("sm_90", several), "sm_86 sm_90");
  EXPECT_EQ(built_for("sm_75", several), "sm_75 sm_75");
  EXPECT_EQ(built_for("sm_90", "-arch=sm_90a"), "sm_90a sm_90a");
  EXPECT_EQ(built_for("sm_90", "-arch compute_80 -code sm_80,sm_90"), "sm_80 sm_90");
  EXPECT_EQ(built_for("sm_89", "-arch=all-major"), "sm_80 sm_80");
  EXPECT_EQ(built_for("sm_90", "-arch=native"), "sm_90 sm_90");
  EXPECT_EQ(built_for("sm_90", ""), "sm_75 sm_90");
  EXPECT_EQ(rewriter::code_that_runs(parse_options({file, "--entry", "K", "-p", build, "--arch=sm_90"}).source).source,
            "sm_90");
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

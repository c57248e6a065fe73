#include "tuner/options/options.h"

#include <gmock/gmock.h>

namespace autotune::tuner {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Options parse_with(std::vector<std::string> words) {
  words.insert(words.begin(), {"k.cu", "--entry", "K"});
  return parse_options(words);
}

auto is_rejected_for(const std::string& words) {
  return ::testing::ThrowsMessage<rewriter::InputError>(HasSubstr(words));
}

TEST(Options, HaveDefaults) {
  const Options options = parse_with({});
  EXPECT_EQ(options.action, Options::Action::kTune);
  EXPECT_EQ(options.source.file, "k.cu");
  EXPECT_EQ(options.out, "autotune/K");
  EXPECT_EQ(options.limits.budget, Seconds(15));
  EXPECT_FALSE(options.arch || options.apply || options.no_gpu || options.limits.keep_launch);
}

TEST(Options, ForAWholeProjectNeedABuildAndNameNoKernel) {
  const Options options = parse_options({"-p", "build", "--all", "--min-share", "5", "--", "./app"});
  EXPECT_EQ(options.action, Options::Action::kTuneProject);
  EXPECT_EQ(options.out, "autotune/all");
  EXPECT_EQ(options.project.least_percent, 5);

  const std::map<std::vector<std::string>, std::string> mistakes{
      {{"--all"}, "add -p BUILD_DIR"},
      {{"--all", "-pb", "k.cu"}, "does not go with a FILE"},
      {{"--all", "-pb", "--recipe", "original"}, "does not go with --recipe"},
      {{"--all", "-pb", "--slurm", "--apply"}, "give --apply to --merge"},
      {{"--all", "-pb", "--min-share", "nan"}, "from 0 to 100"},
      {{"--all", "-pb", "--device", "first"}, "a GPU's number"},
      {{"--all", "-pb", "--device", "0", "--no-gpu"}, "does not go with --no-gpu"},
      {{"k.cu", "--entry", "K", "--slurm"}, "only with --all"},
      {{"--task", "0"}, "from 1"},
      {{"--task", "1", "--budget", "3"}, "does not go with --budget"},
      {{"--merge", "--", "./app"}, "runs no program"}};
  for (const auto& [words, message] : mistakes) EXPECT_THAT([&] { parse_options(words); }, is_rejected_for(message));
}

TEST(Options, TakeCompilerFlagsAsNvccDoes) {
  const Options options = parse_with({"-Ia", "-I", "b c", "-DN=4", "-D", "FAST", "-std=c++20", "-arch=sm_80"});
  EXPECT_THAT(options.source.include_dirs, ElementsAre("a", "b c"));
  EXPECT_THAT(options.source.defines, ElementsAre("N=4", "FAST"));
  EXPECT_EQ(options.source.standard, "c++20");
  EXPECT_EQ(options.arch, "sm_80");
}

TEST(Options, TakeAWholeLineOfNvccs) {
  const Options options = parse_with({"-O3", "-Xptxas", "-O1", "-lcublas", "-l", "m", "-L", "lib", "-o", "k", "-arch",
                                      "sm_80", "--ftz=true", "-Xcompiler", "-fopenmp", "-lineinfo", "--verbose"});
  EXPECT_EQ(options.source.file, "k.cu");
  EXPECT_EQ(options.arch, "sm_80");
  EXPECT_TRUE(options.verbose);
  EXPECT_THAT(options.extra_flags.whole_files, ElementsAre("--optimize=3"));
  EXPECT_THAT(options.extra_flags.code_generation, ElementsAre("-Xptxas=-O1", "--ftz=true"));
  EXPECT_THAT(options.extra_flags.nvcc_only, Contains("-Xcompiler=-fopenmp"));
  EXPECT_THAT(options.extra_flags.linker, ElementsAre("--library=cublas", "--library=m"));
  EXPECT_THAT(options.extra_flags.library_dirs, ElementsAre(std::filesystem::current_path() / "lib"));
  EXPECT_EQ(parse_with(words_of(options.typed, {"file", "entry"})).typed, options.typed);
  EXPECT_THAT(parse_with({"-pthread"}).extra_flags.nvcc_only, Contains("-Xcompiler=-pthread"));
  EXPECT_EQ(parse_with({"-gencode", "arch=compute_80,code=sm_90", "-arch=native"}).arch, std::nullopt);

  EXPECT_THAT([] { parse_with({"--budgte", "3"}); }, is_rejected_for("unrecognised option"));
  EXPECT_THAT([] { parse_with({"-Xptxas"}); }, is_rejected_for("has no value"));
  EXPECT_THAT([] { parse_with({"libnone.a"}); }, is_rejected_for("no library libnone.a"));
  EXPECT_THAT([] { parse_options({"--all", "-pb", "-O3"}); }, is_rejected_for("nvcc's flags"));
}

TEST(Options, ToSearchConstantsNeedAProgramThatCanBeRebuilt) {
  EXPECT_EQ(parse_with({"--param", "A=1,2", "--param", "B=3"}).parameters.size(), 2);
  EXPECT_THAT([] { parse_with({"--param", "A=1", "--", "./app"}); }, is_rejected_for("must rebuild"));
  EXPECT_THAT([] { parse_options({"--all", "-pb", "--param", "A=1"}); }, is_rejected_for("must rebuild"));
  EXPECT_THAT([] { parse_with({"--param", "A=1", "--grid", "4"}); }, is_rejected_for("a given launch"));
  EXPECT_THAT([] { parse_with({"--build", "make"}); }, is_rejected_for("only with --all"));
  EXPECT_THAT([] { parse_options({"--all", "--build", " "}); }, is_rejected_for("such as 'make -j'"));
}

TEST(Options, WhatFollowsTwoDashesIsTheProgram) {
  const Options options = parse_with({"-use_fast_math", "--", "./app", "--grid", "-I", "--"});
  EXPECT_THAT(options.program, ElementsAre("./app", "--grid", "-I", "--"));
  EXPECT_TRUE(options.source.use_fast_math);
  EXPECT_FALSE(options.launch.any());
  EXPECT_THAT([] { parse_with({"--"}); }, is_rejected_for("name the program"));
  EXPECT_THAT([] { parse_with({"--grid", "4", "--", "./app"}); }, is_rejected_for("in one way"));
}

TEST(Options, AnEntryBecomesAPlainFolderName) {
  EXPECT_EQ(parse_options({"k.cu", "--entry", "ns::Scan<int, 512>"}).out, "autotune/ns_Scan_int_512");
}

TEST(Options, OnlyAndSkipCombine) {
  const std::set<std::string> excluded = parse_with({"--only", "pad,transpose", "--skip", "pad"}).limits.excluded;
  EXPECT_THAT(excluded, ::testing::IsSupersetOf({"pad", "vectorize"}));
  EXPECT_THAT(excluded, Not(Contains("transpose")));
}

TEST(Options, SomeActionsNeedNoEntry) {
  EXPECT_EQ(parse_options({"k.cu", "--list"}).action, Options::Action::kList);
  EXPECT_EQ(parse_options({"--help"}).action, Options::Action::kHelp);
  EXPECT_EQ(parse_options({"--version"}).action, Options::Action::kVersion);
}

TEST(Options, EachMistakeIsNamed) {
  EXPECT_THAT([] { parse_options({}); }, is_rejected_for("name a CUDA file"));
  EXPECT_THAT([] { parse_options({"k.cu"}); }, is_rejected_for("--entry"));
  EXPECT_THAT([] { parse_with({"other.cu"}); }, is_rejected_for("other.cu"));
  EXPECT_THAT([] { parse_with({"--app"}); }, is_rejected_for("--app"));
  EXPECT_THAT([] { parse_with({"--only", "padd"}); }, is_rejected_for("no rewrite 'padd'"));
  EXPECT_THAT([] { parse_with({"--budget", "soon"}); }, is_rejected_for("--budget"));
  EXPECT_THAT([] { parse_with({"--budget", "0"}); }, is_rejected_for("above 0"));
  EXPECT_THAT([] { parse_with({"--arch", "hopper"}); }, is_rejected_for("such as sm_90"));
  EXPECT_THAT([] { parse_with({"--std", "17"}); }, is_rejected_for("c++17"));
  EXPECT_THAT([] { parse_with({"--apply", "--no-gpu"}); }, is_rejected_for("measured winner"));
  EXPECT_THAT([] { parse_with({"--recipe", "pad(a,1)", "--skip", "pad"}); }, is_rejected_for("--recipe"));
  EXPECT_THAT([] { parse_with({"--skip", "pad,at-most"}); }, is_rejected_for("cannot leave out at-most"));
}

}  // namespace
}  // namespace autotune::tuner

#include "tuner/rebuild/project_copy.h"

#include <gmock/gmock.h>

#include <fmt/format.h>
#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tuner/rebuild/recorded_build.h"
#include "tuner/source/compile_commands.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::read_file;

auto is_stopped_for(const std::string& cause) { return ::testing::ThrowsMessage<CannotBuild>(HasSubstr(cause)); }

class CopyOfProject : public ::testing::Test {
 protected:
  CopyOfProject() {
    tree.write("app/k.cu", "__global__ void K() {}\nint main() { return 0; }\n");
    fs::current_path(tree.path() / "app");
  }
  ~CopyOfProject() override { fs::current_path(started_in); }

  ProjectCopy copy_for(const std::string& command) {
    return {workspace, find_project_files(split_words(command), {}), command};
  }

  std::vector<BuildUnit> units_of(const ProjectCopy& copy) const {
    write_compile_commands(copy, scratch.path() / "recorded", scratch.path() / "recorded");
    return list_units(scratch.path() / "recorded");
  }

  fs::path started_in = fs::current_path();
  testing::TempFolder tree;
  testing::TempFolder scratch;
  Workspace workspace{scratch.path()};
};

TEST_F(CopyOfProject, HoldsWhatTheBuildReachesAboveItAndNoMore) {
  tree.write("app/Makefile", "all:\n\t$(MAKE) -C $(CURDIR)/../lib\n\tcat ../lib/made > ../bin/app # a..b\n");
  tree.write("app/k.cu", "#include \"../common/a.h\"\n");
  tree.write("lib/Makefile", "made:\n\techo -I../deep/include > made\n");
  for (const char* file : {"common/a.h", "common/b.h", "deep/include/c.h", "bin/app", "other/d.h"})
    tree.write(file, "");
  ProjectCopy copy = copy_for("make");
  copy.build();
  for (const char* file : {"common/b.h", "deep/include/c.h", "lib/made"})
    EXPECT_TRUE(exists(copy.place_of(tree.path() / file))) << file;
  EXPECT_FALSE(exists(copy.place_of(tree.path() / "other")));
  EXPECT_FALSE(exists(tree.path() / "lib/made"));
  EXPECT_EQ(read_file(tree.path() / "bin/app"), "");
}

TEST_F(CopyOfProject, MovesAbsolutePathsAndLinks) {
  const std::string app = tree.path() / "app";
  tree.write("objects/old", "");
  fs::create_directory_symlink(tree.path() / "objects", "build");
  tree.write("app/go.sh",
             "touch " + app + "/a build/b\n# /mnt" + app + " " + app + "2 -I" + app + " $(BIN)" + app + "\n");
  ProjectCopy copy = copy_for("sh " + app + "/go.sh");
  copy.build();
  EXPECT_TRUE(exists(copy.place_of(app) / "a") && exists(copy.place_of(app) / "build/b"));
  EXPECT_FALSE(fs::exists("a") || fs::exists("build/b"));
  EXPECT_THAT(read_file(copy.place_of(app) / "go.sh"),
              HasSubstr("# /mnt" + app + " " + app + "2 -I" + copy.place_of(app).string() + " $(BIN)" + app));
}

TEST_F(CopyOfProject, StopsABuildThatWorksOutsideButNoProbeOfACompiler) {
  tree.write("elsewhere/old", "");
  setenv("FAR", tree.path().c_str(), 1);
  EXPECT_THAT([&] { copy_for("cd $FAR/elsewhere && touch new").build(); }, is_stopped_for("elsewhere"));
  EXPECT_FALSE(exists(tree.path() / "elsewhere/new"));
  EXPECT_THAT([&] { copy_for("c++ -x c++ -c k.cu -o $FAR/elsewhere/new").build(); }, is_stopped_for("elsewhere"));
  EXPECT_NO_THROW(copy_for("f=$(mktemp -p /tmp) && c++ -x c++ -c /dev/null -o $f && rm $f").build());
}

TEST_F(CopyOfProject, ChangesNoFileOfTheUsersByAnyPath) {
  tree.write("app/kept", "text");
  tree.write("scratch/kept", "text");
  for (const char* name : {"scratch/a.o", "scratch/b.o"}) {
    tree.write(name, "");
    fs::resize_file(tree.path() / name, 200 << 20);
  }
  fs::create_directory_symlink(tree.path() / "scratch", "linked");
  setenv("FAR", tree.path().c_str(), 1);
  for (const char* folder : {"$FAR/app", "linked"}) {
    for (const char* command : {"rm -f {}/kept", "echo > {}/kept", "echo >> {}/kept", "mv {}/kept gone", "touch {}/new",
                                "cp k.cu {}/kept", "mv k.cu {}/kept", "sed -i s/t/x/ {}/kept", "mkdir {}/new",
                                "ln {}/kept same", "ln -s k.cu {}/new", "find {}/ -name kept -delete"}) {
      const std::string text = fmt::format(fmt::runtime(command), folder);
      EXPECT_THAT([&] { copy_for(text).build(); }, is_stopped_for("would change")) << text;
    }
  }
  EXPECT_NO_THROW(copy_for("mkdir -p linked/ && rm -f linked/none && cat linked/kept && rm linked").build());
  for (const fs::path& folder : {tree.path() / "app", tree.path() / "scratch"}) {
    EXPECT_EQ(read_file(folder / "kept"), "text");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 3);
  }
}

TEST_F(CopyOfProject, WritesToALargeFileOfItsOwn) {
  constexpr std::uintmax_t kLarge = 257 << 20;
  for (const std::string name : {"read", "replaced", "extended"}) {
    tree.write("app/" + name, "");
    fs::resize_file(name, kLarge);
  }
  ProjectCopy copy = copy_for("head -c 1 read && echo > replaced && echo >> extended");
  copy.build();
  const fs::path app = copy.place_of(fs::current_path());
  EXPECT_TRUE(is_symlink(app / "read"));
  EXPECT_EQ(file_size(app / "replaced"), 1);
  EXPECT_EQ(file_size(app / "extended"), kLarge + 1);
  EXPECT_TRUE(fs::file_size("replaced") == kLarge && fs::file_size("extended") == kLarge);
}

TEST_F(CopyOfProject, HoldsDataAndFetchedRepositoriesButNotItsOwn) {
  tree.write("app/k.cu", "auto file = fopen(\"../data/in\", \"r\");\n");
  for (const char* file : {"data/in", "app/.git/HEAD", "app/build/fetched/.git/HEAD"}) tree.write(file, "");
  EXPECT_NO_THROW(copy_for("sh -c 'cat $(dirname $PWD)/data/in build/fetched/.git/HEAD' && test ! -e .git").build());
}

TEST_F(CopyOfProject, NoticesAnEditThatTheBuildUndoes) {
  tree.write("app/a.h", "1");
  ProjectCopy copy = copy_for("printf 1 > a.h");
  EXPECT_THAT([&] { copy.build({{tree.path() / "app/a.h", "1", "2"}}); }, is_stopped_for("undoes the edit"));
}

TEST_F(CopyOfProject, KnowsWhetherAProgramUsesWhatWasBuilt) {
  tree.write("app/old", "true\n");
  fs::last_write_time("old", fs::file_time_type::clock::now() - std::chrono::hours(1));
  ProjectCopy copy = copy_for("echo true > script && cp /bin/true binary");
  for (const auto& [command, uses] : {std::pair{"sh old", false}, {"sh script", true}, {"./binary", true}}) {
    copy.build();
    const Program program = copy.moved({{"/bin/sh", "-c", command}});
    workspace.start({.words = program.command, .environment = program.environment, .folder = program.folder})
        ->wait(Seconds::max());
    EXPECT_EQ(copy.has_used_build(), uses) << command;
  }
}

TEST_F(CopyOfProject, RebuildsWhatIsUpToDateAndEachChangeInPlaceOfTheLast) {
  tree.write("app/a.h", "1");
  tree.write("app/Makefile", "made: k.cu\n\tcat a.h >> log\n\ttouch made\n");
  tree.write("app/made", "");
  ProjectCopy copy = copy_for("make");
  copy.build();
  copy.build({{tree.path() / "app/a.h", "1", "2"}});
  copy.build();
  EXPECT_EQ(read_file(copy.place_of(tree.path() / "app/log")), "121");
  EXPECT_THROW(copy.build({{"/far/a.h", "1", "2"}}), CannotBuild);
}

TEST_F(CopyOfProject, RecordsEachCompilerButThoseThatNvccRuns) {
  tree.write("app/host.cpp", "");
  tree.write("app/flags", "-DFILED -Iinclude");
  ProjectCopy copy = copy_for(
      "nvcc -M k.cu && c++ -DHOST -c host.cpp && NVCC_APPEND_FLAGS=-DLATE $(command -v nvcc) -optf flags -c k.cu");
  copy.build();
  const std::vector<BuildUnit> units = units_of(copy);
  ASSERT_EQ(units.size(), 2);
  EXPECT_FALSE(units[0].is_cuda);
  EXPECT_THAT(units[0].flags.source.defines, ElementsAre("HOST"));
  EXPECT_THAT(units[1].flags.source.defines, ElementsAre("FILED", "LATE"));
  EXPECT_THAT(units[1].flags.source.include_dirs, ElementsAre(tree.path() / "app/include"));
}

TEST_F(CopyOfProject, TakesACMakeBuildFromItsOwnFolder) {
  tree.write("my app/CMakeLists.txt",
             "cmake_minimum_required(VERSION 3.20)\nproject(P CXX)\nadd_executable(app main.cpp)\n"
             "target_include_directories(app PRIVATE include)\n");
  tree.write("my app/main.cpp", "int main() {}\n");
  const std::string build = tree.path() / "build";
  ASSERT_EQ(testing::run_program({"cmake", "-G", "Ninja", "-S", tree.path() / "my app", "-B", build}).status, 0);
  for (const fs::path& folder : {fs::path(build), tree.path() / "my app"}) {
    fs::current_path(folder);
    ProjectCopy copy = copy_for("cmake --build " + build);
    copy.build();
    EXPECT_TRUE(exists(copy.place_of(build) / "app"));
    EXPECT_FALSE(fs::exists(build + "/app"));
    const std::vector<BuildUnit> units = units_of(copy);
    ASSERT_EQ(units.size(), 1);
    EXPECT_THAT(units[0].flags.source.include_dirs, Contains(tree.path() / "my app/include"));
  }
}

}  // namespace
}  // namespace autotune::tuner

#include "tuner/rebuild/project_copy.h"

#include <gmock/gmock.h>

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
  tree.write("app/go.sh", "touch " + app + "/a build/b\n# /mnt" + app + " " + app + "2 -I" + app + "\n");
  ProjectCopy copy = copy_for("sh " + app + "/go.sh");
  copy.build();
  EXPECT_TRUE(exists(copy.place_of(app) / "a") && exists(copy.place_of(app) / "build/b"));
  EXPECT_FALSE(fs::exists("a") || fs::exists("build/b"));
  EXPECT_THAT(read_file(copy.place_of(app) / "go.sh"),
              HasSubstr("# /mnt" + app + " " + app + "2 -I" + copy.place_of(app).string()));
}

TEST_F(CopyOfProject, StopsABuildThatWorksOutside) {
  tree.write("elsewhere/old", "");
  for (const std::string command :
       {"cd $FAR/elsewhere && touch new", "c++ -x c++ -c /dev/null -o $FAR/elsewhere/new"}) {
    setenv("FAR", tree.path().c_str(), 1);
    EXPECT_THAT([&] { copy_for(command).build(); }, ::testing::ThrowsMessage<CannotBuild>(HasSubstr("elsewhere")));
    EXPECT_FALSE(exists(tree.path() / "elsewhere/new"));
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
  tree.write("app/CMakeLists.txt",
             "cmake_minimum_required(VERSION 3.20)\nproject(P CXX)\nadd_executable(app main.cpp)\n"
             "target_include_directories(app PRIVATE include)\n");
  tree.write("app/main.cpp", "int main() {}\n");
  const std::string build = tree.path() / "build";
  ASSERT_EQ(testing::run_program({"cmake", "-G", "Ninja", "-S", tree.path() / "app", "-B", build}).status, 0);
  for (const fs::path& folder : {fs::path(build), tree.path() / "app"}) {
    fs::current_path(folder);
    ProjectCopy copy = copy_for("cmake --build " + build);
    copy.build();
    EXPECT_TRUE(exists(copy.place_of(build) / "app"));
    EXPECT_FALSE(fs::exists(build + "/app"));
    const std::vector<BuildUnit> units = units_of(copy);
    ASSERT_EQ(units.size(), 1);
    EXPECT_THAT(units[0].flags.source.include_dirs, Contains(tree.path() / "app/include"));
  }
}

}  // namespace
}  // namespace autotune::tuner

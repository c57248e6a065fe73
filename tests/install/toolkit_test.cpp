#include "runtime/toolkit.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "tests/support/files.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;
using runtime::Toolkit;

class FindingTheToolkit : public ::testing::Test {
 protected:
  ~FindingTheToolkit() override { setenv("PATH", real_path_.c_str(), 1); }

  // Returns the folder of its nvcc.
  std::string make(const std::string& name, const std::string& headers, const std::string& version) const {
    fs::permissions(folder.write(name + "/bin/nvcc", ""), fs::perms::owner_all);
    folder.write(name + "/" + headers + "/cuda.h", "// A comment\n#define CUDA_VERSION " + version + "\n");
    return top / name / "bin";
  }

  TempFolder folder;
  fs::path top = fs::canonical(folder.path());

 private:
  std::string real_path_ = std::getenv("PATH") != nullptr ? std::getenv("PATH") : "";
};

TEST_F(FindingTheToolkit, PassesOverVersionsThatAreTooOldOrUnknown) {
  const std::string path = make("old", "include", "12030") + ":" + make("next", "include", "14000") + ":" +
                           make("right", "include", "13020");
  setenv("PATH", path.c_str(), 1);
  EXPECT_EQ(Toolkit::find().root, top / "right");
  EXPECT_EQ(Toolkit::find_for_nvrtc().root, top / "right");
}

TEST_F(FindingTheToolkit, TakesCuda12WithItsOwnLibraries) {
  setenv("PATH", (make("twelve", "include", "12040") + ":" + make("thirteen", "include", "13000")).c_str(), 1);
  EXPECT_EQ(Toolkit::find().root, top / "twelve");
  EXPECT_EQ(Toolkit::find().library("cupti"), "libcupti.so.12");
}

TEST_F(FindingTheToolkit, TakesNvidiasWheelsOnlyIfTheyAreOfOneRelease) {
  setenv("PATH", "/nowhere", 1);
  unsetenv("CUDA_HOME");
  make("packages/nvidia/cu13", "include", "13000");
  const auto is_taken = [&] {
    try {
      return Toolkit::find_for(top / "packages/cuda_autotune/prefix").root == top / "packages/nvidia/cu13";
    } catch (const std::runtime_error&) {
      return false;  // this machine has no other
    }
  };
  for (const std::string part : {"cuda_nvcc", "nvvm", "cuda_crt", "cuda_runtime", "cuda_nvrtc"})
    folder.write("packages/nvidia_" + part + "-13.0.88.dist-info/RECORD", "");
  EXPECT_FALSE(is_taken());
  const fs::path other = folder.write("packages/nvidia_cuda_cupti-13.2.1.dist-info/RECORD", "").parent_path();
  EXPECT_FALSE(is_taken());
  fs::rename(other, top / "packages/nvidia_cuda_cupti-13.0.85.dist-info");
  EXPECT_TRUE(is_taken());
}

TEST_F(FindingTheToolkit, KnowsTheLayoutOfACondaEnvironment) {
  const fs::path programs = make("env", "targets/x86_64-linux/include", "13010");
  const fs::path root = top / "env/targets/x86_64-linux";
  folder.write("env/targets/x86_64-linux/lib/libnvrtc.so.13", "");
  fs::create_directory(root / "bin");
  fs::create_symlink("../../../bin/nvcc", root / "bin/nvcc");

  setenv("PATH", ("/first:" + programs.string()).c_str(), 1);
  const Toolkit toolkit = Toolkit::find();
  EXPECT_EQ(toolkit.root, root);
  EXPECT_EQ(toolkit.nvcc(), programs / "nvcc");
  EXPECT_EQ(toolkit.library("nvrtc"), root / "lib/libnvrtc.so.13");
  EXPECT_THAT(toolkit.path_for_nvcc(), ::testing::StartsWith(programs.string() + ":/first:"));
}

}  // namespace
}  // namespace autotune::testing

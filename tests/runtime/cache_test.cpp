#include "runtime/select/cache.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/runtime/fake_application.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;

class Caching : public FakeApplication {
 protected:
  // In a new process, after enough launches.
  Basis basis_after_launches() {
    AddKernel& kernel = start();
    launch(kernel, 50);
    EXPECT_EQ(choice(kernel).variant, "pad(a,1)");
    return choice(kernel).basis;
  }

  fs::path only_file() const { return *fs::directory_iterator(cache.path()); }

  // The child exits as a program does, with its static objects destroyed.
  static pid_t in_child(const std::function<void()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child != 0) return child;
    work();
    std::exit(HasFailure() ? 1 : 0);
  }

  static bool succeeds(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  }
};

TEST_F(Caching, ASecondProcessTimesNothing) {
  EXPECT_EQ(basis_after_launches(), Basis::kMeasured);
  fake_driver().events_recorded = padded.launches = 0;
  EXPECT_EQ(basis_after_launches(), Basis::kCached);
  EXPECT_EQ(fake_driver().events_recorded, 0);
  EXPECT_EQ(padded.launches, 50);
  EXPECT_THAT(choice(start()).reason, ::testing::StartsWith("read from the cache: pad(a,1) 544.0 us"));
}

TEST_F(Caching, TimesThatNoLaunchReadAreReadAtExit) {
  ASSERT_TRUE(succeeds(in_child([&] {
    fake_driver().is_busy = true;
    launch(start(), 50);
    fake_driver().is_busy = false;
  })));
  EXPECT_EQ(choice(start()).basis, Basis::kCached);
}

TEST_F(Caching, TheKeyHasTheSourceTheBuildTheGpuTheDriverAndTheSize) {
  const std::vector<std::function<void()>> changes{[] {}, [&] { description.digest = "2"; },
                                                   [&] { description.compiler = "nvcc 13.1"; },
                                                   [&] { ++padded.registers; }, [] { ++fake_driver().version; }};
  for (const auto& change : changes) {
    change();
    EXPECT_EQ(basis_after_launches(), Basis::kMeasured);
  }
  EXPECT_EQ(choice(start(), 8).basis, Basis::kPending);
  enter_fake_context(2);
  EXPECT_EQ(choice(start()).basis, Basis::kPending);
  enter_fake_context(3);
  EXPECT_EQ(choice(start()).basis, Basis::kCached) << "a new context on the first GPU";
}

TEST_F(Caching, ATornOrChangedFileIsMissingAndIsWrittenAgain) {
  basis_after_launches();
  const std::string whole = read_file(only_file());
  ASSERT_THAT(whole, ::testing::StartsWith("cuda-autotune cache, format 1\n"));
  for (std::size_t at = 0; at < whole.size(); at += 7) {
    for (const std::string& text : {whole.substr(0, at), whole.substr(0, at) + '\0' + whole.substr(at + 1)}) {
      write_file(only_file(), text);
      ASSERT_EQ(choice(start()).basis, Basis::kPending) << text;
    }
  }
  EXPECT_EQ(basis_after_launches(), Basis::kMeasured);
  EXPECT_EQ(read_file(only_file()), whole);
}

TEST_F(Caching, AFolderThatCannotBeWrittenBreaksNothing) {
  // Permissions would not stop a test that runs as root.
  for (const fs::path& folder : {cache.write("file", "") / "below", fs::path("/proc/self")}) {
    setenv("CUDA_AUTOTUNE_CACHE", folder.c_str(), 1);
    EXPECT_EQ(basis_after_launches(), Basis::kMeasured);
    EXPECT_EQ(basis_after_launches(), Basis::kMeasured);
  }
}

TEST_F(Caching, AWriteThatIsCutShortBreaksNothingAndLeavesNothing) {
  EXPECT_TRUE(succeeds(in_child([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit few_bytes{100, 100};
    setrlimit(RLIMIT_FSIZE, &few_bytes);
    EXPECT_EQ(basis_after_launches(), Basis::kMeasured);
  })));
  EXPECT_TRUE(is_empty(cache.path()));
}

TEST_F(Caching, ProcessesThatWriteAtOnceNeverShowAReaderHalfAValue) {
  const runtime::Cache shared(cache.path());
  shared.write("key", "");
  std::vector<pid_t> children;
  for (const std::size_t length : {10, 1000, 30000}) {
    children.push_back(in_child([&] {
      for (int step = 0; step < 100; ++step) {
        shared.write("key", std::string(length, 'x'));
        ASSERT_TRUE(shared.read("key"));
      }
    }));
  }
  for (const pid_t child : children) EXPECT_TRUE(succeeds(child));
  EXPECT_EQ(std::distance(fs::directory_iterator(cache.path()), {}), 1);
}

TEST_F(Caching, ItLivesUnderXdgCacheHomeUnlessItIsOff) {
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  setenv("CUDA_AUTOTUNE_CACHE", "off", 1);
  basis_after_launches();
  EXPECT_TRUE(is_empty(cache.path()));
  unsetenv("CUDA_AUTOTUNE_CACHE");
  basis_after_launches();
  EXPECT_FALSE(is_empty(cache.path() / "cuda-autotune/choices"));
}

}  // namespace
}  // namespace autotune::testing

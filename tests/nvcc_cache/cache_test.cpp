// The build cache answers only with what the compilers would have made.
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/support/build_cache.h"
#include "tests/support/execute.h"
#include "tests/support/paths.h"

namespace autotune::testing {
namespace {

namespace fs = std::filesystem;

class BuildCache : public ::testing::Test {
 protected:
  BuildCache() { setenv(kBuildCacheVariable, cache.path().c_str(), 1); }
  ~BuildCache() override { unsetenv(kBuildCacheVariable); }

  long entries() const {
    return std::ranges::count_if(fs::recursive_directory_iterator(cache.path()),
                                 [](const fs::directory_entry& entry) { return entry.is_regular_file(); });
  }

  // Gives the files of each stage that the cache serves.
  static Texts nvcc(const TempFolder& folder, const std::string& source, const std::string& preload) {
    const ProcessResult result = run_program({nvcc_program(), "--keep", "-c", folder.write("k.cu", source)},
                                             {folder.path(), {{"LD_PRELOAD", preload}}});
    EXPECT_EQ(result.status, 0) << result.errors;
    Texts digests;
    for (const char* name : {"k.cudafe1.cpp", "k.module_id", "k.cudafe1.stub.c", "k.ptx"})
      digests.push_back(digest_of_file(folder.path() / name));
    digests.push_back(run_program({"objdump", "-s", "k.o"}, {folder.path()}).output);
    return digests;
  }

  TempFolder cache;
};

TEST_F(BuildCache, NvccInAnotherFolderGivesWhatItWouldWithoutTheCache) {
  if (std::string_view(AUTOTUNE_NVCC_PRELOAD).find_first_of(" :") != std::string_view::npos)
    GTEST_SKIP() << "LD_PRELOAD cannot name the build folder";
  const std::string source = "namespace { __global__ void K(int* p) { *p = 1; } }\nvoid f() { K<<<1, 1>>>(0); }\n";
  nvcc(TempFolder(), source, AUTOTUNE_NVCC_PRELOAD);
  EXPECT_EQ(entries(), 3);
  const TempFolder folder;
  const Texts cached = nvcc(folder, source, AUTOTUNE_NVCC_PRELOAD);
  EXPECT_EQ(entries(), 4) << "only the host's object differs, by the kernel's name";
  EXPECT_EQ(cached, nvcc(folder, source, ""));
}

TEST_F(BuildCache, AProgramIsBuiltAgainAfterAnEditToAHeaderElsewhere) {
  const TempFolder elsewhere;
  const auto output_with = [&](const std::string& word) {
    const std::string header = elsewhere.write("word.h", "#include <stdio.h>\n#define WORD \"" + word + "\"\n");
    return execute("#include <" + header + ">\nint main() { printf(WORD); }\n").output;
  };
  EXPECT_EQ(output_with("one"), "one");
  EXPECT_EQ(entries(), 1);
  EXPECT_EQ(output_with("one"), "one");
  EXPECT_EQ(output_with("two"), "two");
}

TEST_F(BuildCache, ADamagedEntryIsNotFound) {
  const Texts products{"", "1 2", std::string("a\0b", 3)};
  store_build("ab", products);
  EXPECT_EQ(find_build("ab"), products);
  std::string bytes = read_file(cache.path() / "a/ab");
  ++bytes.back();
  cache.write("a/ab", bytes);
  EXPECT_EQ(find_build("ab"), std::nullopt);
}

TEST_F(BuildCache, DropsWhatWasUsedLongestAgo) {
  store_build("a0", {"used"});
  const fs::path large = cache.write("a/a1", "");
  fs::resize_file(large, 64 << 20);
  fs::last_write_time(large, fs::last_write_time(large) - std::chrono::hours(1));
  store_build("a2", {"new"});
  EXPECT_FALSE(fs::exists(large));
  EXPECT_EQ(entries(), 2);
}

}  // namespace
}  // namespace autotune::testing

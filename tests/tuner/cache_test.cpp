#include "tuner/cache/cache.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "runtime/toolkit.h"
#include "tests/support/files.h"
#include "tuner/cache/digest.h"
#include "tuner/cache/stored_search.h"
#include "tuner/launch/capture.h"

#include "tuner/measure/nvcc/nvcc.h"
#include "tuner/system/files.h"
#include "tuner/system/parallel.h"

namespace autotune::tuner {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class CacheTest : public ::testing::Test {
 protected:
  std::vector<fs::path> entries() const { return {fs::directory_iterator(results), {}}; }

  testing::TempFolder folder;
  fs::path results = folder.path() / "results";
  Cache cache{results};
};

TEST_F(CacheTest, AValueIsFoundOnlyUnderItsKeyAndScope) {
  cache.within("H100").write({"time", 1}, "\xff bytes");
  EXPECT_EQ(Cache(results).within("H100").read<std::string>({"time", 1}), "\xff bytes");
  EXPECT_FALSE(cache.within("H100").read<std::string>({"time", 2}));
  EXPECT_FALSE(cache.within("A100").read<std::string>({"time", 1}));
  EXPECT_FALSE(cache.within("A100").within("H100").read<std::string>({"time", 1}));
  EXPECT_THAT(cache.notes(), IsEmpty());
}

TEST_F(CacheTest, NamesOnlyWhatAnotherRunDid) {
  const auto build = [](const Cache& run, int key) {
    return run.remember(Cache::Work::kBuild, key, [&] { return key; });
  };
  EXPECT_EQ(build(cache, 1) + build(cache, 1), 2);
  EXPECT_THAT(cache.notes(), IsEmpty());

  const Cache next(results);
  EXPECT_EQ(build(next, 1) + build(next, 2), 3);
  EXPECT_THAT(next.notes(), ElementsAre(HasSubstr("From the cache: 1 of 2 builds.")));
}

TEST_F(CacheTest, AnEntryWithAnyByteChangedOrMissingIsNotUsed) {
  cache.write("key", 1234567);
  const fs::path entry = entries().at(0);
  const std::string whole = read_file(entry);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, at)}) {
      write_file(entry, damaged);
      EXPECT_FALSE(cache.read<int>("key")) << at;
    }
  }
  EXPECT_THAT(cache.notes(), ElementsAre(HasSubstr("damaged entries (" + std::to_string(2 * whole.size()))));
}

TEST_F(CacheTest, ReadersSeeWholeValuesWhileOthersWrite) {
  in_parallel(200, 4, [&](std::size_t index) {
    cache.write("key", std::string(50'000, static_cast<char>(index)));
    const std::string value = cache.read<std::string>("key").value();
    EXPECT_TRUE(value == std::string(50'000, value[0]));
  });
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(CacheTest, WhatHasGoneUnusedForLongestMakesRoom) {
  for (int key = 0; key < 10; ++key) cache.write(key, std::string(1000, 'x'));
  const timespec yesterday{.tv_sec = std::time(nullptr) - std::time_t{24} * 3600};
  for (const fs::path& entry : entries())
    utimensat(AT_FDCWD, entry.c_str(), std::array{yesterday, yesterday}.data(), 0);
  ASSERT_TRUE(cache.read<std::string>(3));

  const Cache pruned(results, 1500);
  for (int key = 0; key < 10; ++key) EXPECT_EQ(pruned.read<std::string>(key).has_value(), key == 3) << key;
}

TEST_F(CacheTest, ASearchIsStoredWithoutWhatMayGoBetterNextTime) {
  const auto stored = [&](TriedVariant last) {
    const Cache own = cache.within({last.status, last.detail, last.resources.has_value()});
    write_search(own, {{{}, {.recipe = {{"pad", {"tile", "1"}}}}, std::move(last)}});
    return read_search(own).value_or(SearchResult()).variants.size();
  };
  EXPECT_EQ(stored({.status = Status::kWrong}), 3);
  EXPECT_EQ(stored({.status = Status::kTimeout}), 2) << "it was not compiled in time";
  EXPECT_EQ(stored({.status = Status::kTimeout, .resources = Resources()}), 0) << "it hung on the GPU";
  EXPECT_EQ(stored({.status = Status::kFault}), 0);
  EXPECT_EQ(stored({.status = Status::kOverLimit, .detail = "launching a kernel: out of memory"}), 0);
}

// A table at `address` whose one pointer leads `distance` bytes into a buffer of over a megabyte, which follows it.
std::string digest_of_capture(std::uint64_t address, std::uint64_t distance, char last_byte) {
  const testing::TempFolder folder;
  const std::uint64_t pointer = address + 0x10000 + distance;
  Capture capture{.arguments = {std::vector<std::byte>(8)},
                  .regions = {{"table", false, address, 8, {}, 1}, {"data", false, address + 0x10000, 1'500'000}},
                  .relocations = {{0, 0, 0}}};
  std::memcpy(capture.arguments[0].data(), &address, 8);
  write_file(region_file(folder.path(), 0), {reinterpret_cast<const char*>(&pointer), 8});
  write_file(region_file(folder.path(), 1), std::string(1'499'999, 'x') + last_byte);
  save_stored_pointers({{0, 1}}, folder.path(), 0);
  save_capture(capture, folder.path());
  return capture_digest(folder.path());
}

TEST(CaptureDigest, GoesByDataPointersAndAlignmentButNotByAddress) {
  const std::string digest = digest_of_capture(0x7f0000000000, 16, 'x');
  EXPECT_EQ(digest_of_capture(0x7e1234500000, 16, 'x'), digest);
  EXPECT_NE(digest_of_capture(0x7f0000000100, 16, 'x'), digest);
  EXPECT_NE(digest_of_capture(0x7f0000000000, 32, 'x'), digest);
  EXPECT_NE(digest_of_capture(0x7f0000000000, 16, 'y'), digest);
}

class CachedNvcc : public CacheTest {
 protected:
  CachedNvcc() {
    options.file = folder.write("src/k.cu", R"(
      #ifndef __CUDA_ARCH__
      #include <status.h>
      int main() { return STATUS; }
      #endif
      __global__ void K() {})");
    options.include_dirs = {folder.path() / "first", folder.path() / "second"};
    folder.write("second/status.h", "#define STATUS 1\n");
  }

  int status_of_program() {
    const Nvcc nvcc(workspace, options, {}, cache = Cache(results));
    return workspace.run({{nvcc.link(nvcc.build_original())}}, Seconds(300)).exit->code;
  }

  Workspace workspace{folder.path()};
  rewriter::SourceOptions options{.cuda_root = runtime::Toolkit::find().root};
};

TEST_F(CachedNvcc, ANewHeaderThatOnlyTheHostSeesIsNotAnsweredFromTheOldOne) {
  EXPECT_EQ(status_of_program(), 1);
  EXPECT_EQ(status_of_program(), 1);
  EXPECT_THAT(cache.notes(), ElementsAre(HasSubstr("2 of 2 builds")));
  folder.write("first/status.h", "#define STATUS 2\n");
  EXPECT_EQ(status_of_program(), 2);
}

TEST_F(CachedNvcc, WhatIsBuiltAfterAHeaderWasEditedIsNotStored) {
  const Nvcc nvcc(workspace, options, {}, cache);
  nvcc.build_original();
  const std::size_t before = entries().size();
  folder.write("second/status.h", "#define STATUS 2\n");
  nvcc.build_patched({options.file}, {}, Contraction::kFused);
  EXPECT_EQ(entries().size(), before);
}

}  // namespace
}  // namespace autotune::tuner

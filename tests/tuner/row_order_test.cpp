// The worker's comparison of appended lists, on the fake driver. Its kernels are host functions.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/runtime/fake_driver.h"
#include "tests/support/files.h"
#include "tests/tuner/reordered_sums.h"
#include "tuner/worker/verifier.h"

namespace autotune::tuner {
namespace {

using ::testing::HasSubstr;
using Rows = std::vector<std::pair<float, float>>;

class AppendedRows : public ::testing::Test {
 protected:
  AppendedRows() { testing::save_row_sums({8, 1}, folder.path()); }

  // It fills the launch's first two buffers. Each run starts one row further on if it `turns`.
  static void define(const char* name, Rows rows, bool turns) {
    testing::fake_driver().kernels[name].run = [=](const LaunchShape&, void** arguments) mutable {
      if (turns) std::ranges::rotate(rows, rows.begin() + 1);
      for (std::size_t row = 0; row < rows.size(); ++row)
        std::tie((*static_cast<float**>(arguments[0]))[row], (*static_cast<float**>(arguments[1]))[row]) = rows[row];
    };
  }

  std::string verdict(const Rows& rows) try {
    define("original", {{1, 10}, {2, 20}, {3, 30}, {3, 30}}, true);
    define("variant", rows, false);
    const Replay replay({folder.path()});
    const runtime::Comparer comparer(device);
    Verifier verifier(device, replay, comparer);
    const std::string cubin = testing::read_file("/proc/self/exe");  // any ELF file without the launch's symbols
    BoundKernel original(replay, {cubin, "original"});
    if (const std::string how = verifier.learn(original, lists).instability; !how.empty()) return how;
    BoundKernel variant(replay, {cubin, "variant"});
    return verifier.compare(variant).match == Match::kIdentical ? "identical" : "atomic-order";
  } catch (const VariantFailure& caught) {
    return caught.what();
  }

  testing::TempFolder folder;
  runtime::Device device = runtime::Device::first();
  runtime::Context context{device};
  std::vector<rewriter::AppendedList> lists{{{{"", 0, 0, 4}, {"", 1, 0, 4}}}};
};

TEST_F(AppendedRows, MayComeInAnyOrder) {
  EXPECT_EQ(verdict({{3, 30}, {2, 20}, {1, 10}, {3, 30}}), "atomic-order");
  EXPECT_EQ(verdict({{2, 20}, {3, 30}, {3, 30}, {1, 10}}), "identical");
}

TEST_F(AppendedRows, MustAllBeThereAsOftenAndKeepTheirColumnsTogether) {
  EXPECT_THAT(verdict({{3, 30}, {2, 20}, {1, 10}}), HasSubstr("differs"));
  EXPECT_THAT(verdict({{3, 30}, {2, 20}, {1, 10}, {1, 10}}), HasSubstr("differs"));
  EXPECT_THAT(verdict({{3, 30}, {2, 10}, {1, 20}, {3, 30}}), HasSubstr("differs"));
}

TEST_F(AppendedRows, OtherBuffersKeepTheirOrder) {
  lists.front().columns.pop_back();
  EXPECT_THAT(verdict({}), HasSubstr("between two runs of the original, tops differs"));
}

}  // namespace
}  // namespace autotune::tuner

// The worker's check against a twin, on the fake driver. Its kernels are host functions.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "tests/runtime/fake_driver.h"
#include "tests/support/files.h"
#include "tests/tuner/reordered_sums.h"
#include "tuner/worker/verifier.h"

namespace autotune::tuner {
namespace {

using ::testing::HasSubstr;
using testing::SumFault;
using Row = std::span<const float>;

float to_half_precision(float value) {
  return std::bit_cast<float>((std::bit_cast<unsigned>(value) + 0x1000) & ~0x1fffU);
}

// As 1024 threads would.
float in_parts(Row row, SumFault fault) {
  std::vector<float> parts(1024);
  for (std::size_t j = 0; j < row.size() - (fault == SumFault::kDropsLastTerm); ++j) {
    float& part = parts[j % parts.size()];
    part = fault == SumFault::kAddsInHalf ? to_half_precision(part + row[j]) : part + row[j];
  }
  if (fault == SumFault::kCountsTermTwice) parts[0] += row[0];
  if (fault == SumFault::kMissesWarp) std::fill_n(parts.begin() + 64, 32, 0);
  for (std::size_t half = parts.size() / 2; half > 0; half /= 2)
    for (std::size_t j = 0; j < half; ++j) parts[j] += parts[j + half];
  return parts[0];
}

class AgainstTwin : public ::testing::Test {
 protected:
  using Sum = std::function<float(Row)>;

  AgainstTwin() {
    define("original", [](Row row) { return std::accumulate(row.begin(), row.end(), 0.0f); });
    define("twin", [](Row row) { return static_cast<float>(std::accumulate(row.begin(), row.end(), 0.0)); });
  }

  static void define(const char* name, const Sum& sum, const Sum& top = [](Row row) { return std::ranges::max(row); }) {
    testing::fake_driver().kernels[name].run = [=](const LaunchShape& shape, void** arguments) {
      const auto pointer = [&](int index) { return *static_cast<float**>(arguments[index]); };
      const std::size_t length = *static_cast<int*>(arguments[3]);
      for (std::size_t index = 0; index < shape.grid.x; ++index) {
        const Row row(pointer(2) + index * length, length);
        pointer(0)[index] = sum(row);
        pointer(1)[index] = top(row);
      }
    };
  }

  Verifier::Agreement compare(const testing::RowSums& size) {
    testing::save_row_sums(size, folder.path());
    const Replay replay({folder.path()});
    const runtime::Comparer comparer(device);
    Verifier verifier(device, replay, comparer);
    const std::string cubin = testing::read_file("/proc/self/exe");  // any ELF file without the launch's symbols
    BoundKernel original(replay, {cubin, "original"});
    verifier.learn(original);
    BoundKernel variant(replay,
                        {cubin, "variant", {}, TwinBinary{cubin, "twin", {}, {.parameters = {0}}, corrects_atomics}});
    return verifier.compare(variant);
  }

  std::string failure(const testing::RowSums& size = testing::kShortRows) try {
    compare(size);
    return "passed";
  } catch (const VariantFailure& caught) {
    return caught.what();
  }

  testing::TempFolder folder;
  runtime::Device device = runtime::Device::first();
  runtime::Context context{device};
  bool corrects_atomics = false;
};

TEST_F(AgainstTwin, PassesASumInPartsAndGivesBothErrors) {
  define("variant", [](Row row) { return in_parts(row, SumFault::kNone); });
  for (const testing::RowSums& size : {testing::kShortRows, testing::kLongRows}) {
    const auto [match, errors] = compare(size);
    EXPECT_EQ(match, Match::kReordered);
    EXPECT_LT(errors.tuned, 1);
    EXPECT_GT(errors.original, 2);
  }
}

TEST_F(AgainstTwin, FindsEachFaultOfASum) {
  for (const auto& [fault, size] :
       {std::pair(SumFault::kDropsLastTerm, testing::kShortRows),
        std::pair(SumFault::kCountsTermTwice, testing::kShortRows),
        std::pair(SumFault::kMissesWarp, testing::kLongRows), std::pair(SumFault::kAddsInHalf, testing::kShortRows),
        std::pair(SumFault::kAddsInHalf, testing::kLongRows)}) {
    define("variant", [fault](Row row) { return in_parts(row, fault); });
    EXPECT_THAT(failure(size), HasSubstr("sums is off by up to")) << static_cast<int>(fault);
  }
}

TEST_F(AgainstTwin, IsNotBlindedByOneResultThatFlips) {
  auto& original = testing::fake_driver().kernels["original"].run;
  original = [in_order = original](const LaunchShape& shape, void** arguments) {
    in_order(shape, arguments);
    **static_cast<float**>(arguments[0]) = 0;
  };
  define("variant", [](Row row) { return in_parts(row, SumFault::kNone); });
  EXPECT_EQ(failure(), "passed");
  define("variant", [](Row row) { return in_parts(row, SumFault::kDropsLastTerm); });
  EXPECT_THAT(failure(), HasSubstr("far more than the original's"));
}

TEST_F(AgainstTwin, AllowsNoOtherBitOutsideTheSums) {
  define(
      "variant", [](Row row) { return in_parts(row, SumFault::kNone); },
      [](Row row) { return std::nextafter(std::ranges::max(row), 9.0f); });
  EXPECT_THAT(failure(), HasSubstr("tops differs"));
}

TEST_F(AgainstTwin, RequiresTheOriginalsNansAndInfinities) {
  const auto where_large = [](float special) {
    return [=](Row row) { return row[0] > 1.3f ? special : in_parts(row, SumFault::kNone); };
  };
  define("variant", where_large(NAN));
  EXPECT_THAT(failure(), HasSubstr("other NaNs or infinities"));
  define("original", where_large(-NAN));
  EXPECT_EQ(failure(), "passed");
  define("original", where_large(INFINITY));
  define("variant", where_large(-INFINITY));
  EXPECT_THAT(failure(), HasSubstr("other NaNs or infinities"));
}

TEST_F(AgainstTwin, CountsEqualBitsAsReorderedAllTheSame) {
  define("variant", [](Row row) { return std::accumulate(row.begin(), row.end(), 0.0f); });
  const auto [match, errors] = compare(testing::kShortRows);
  EXPECT_EQ(match, Match::kReordered);
  EXPECT_EQ(errors.tuned, errors.original);
}

TEST_F(AgainstTwin, AddsWhatTheTwinsAtomicsHaveLost) {
  corrects_atomics = true;
  std::string& place = testing::fake_driver().variables[rewriter::kCorrectionsVariable] = std::string(24, '\0');
  auto& twin = testing::fake_driver().kernels["twin"].run;
  twin = [&place, exact = twin](const LaunchShape& shape, void** arguments) {
    exact(shape, arguments);
    std::array<std::uint64_t, 3> numbers{};
    std::memcpy(numbers.data(), place.data(), place.size());
    const auto sums = *static_cast<std::uint64_t*>(arguments[0]);
    ASSERT_LT(sums - numbers[0], numbers[1]);
    *reinterpret_cast<float*>(sums) -= 4;
    *reinterpret_cast<float*>(sums + numbers[2]) += 4;
  };
  define("variant", [](Row row) { return in_parts(row, SumFault::kNone); });
  EXPECT_LT(compare(testing::kShortRows).errors.tuned, 1);
}

}  // namespace
}  // namespace autotune::tuner

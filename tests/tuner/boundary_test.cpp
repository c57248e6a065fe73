// The search for a winner's boundary, on invented timings.
#include "tuner/search/boundary.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace autotune::tuner {
namespace {

using rewriter::Boundary;
using rewriter::ModelLaunch;

// Of a product of an m x d and a d x n matrix, in blocks of 16 x 16 threads.
struct Sizes {
  int m, n, d;
};

int over(int size, int each) { return (size + each - 1) / each; }

ModelLaunch launch_of(const Sizes& sizes) {
  ModelLaunch launch{{{static_cast<unsigned>(over(sizes.n, 16)), static_cast<unsigned>(over(sizes.m, 16))}, {16, 16}}};
  for (const int size : {sizes.m, sizes.n, sizes.d})
    std::memcpy(launch.arguments.emplace_back(sizeof size).data(), &size, sizeof size);
  return launch;
}

Sizes sizes_of(const ModelLaunch& launch) {
  std::array<int, 3> sizes{};
  for (std::size_t each = 0; each < sizes.size(); ++each)
    std::memcpy(&sizes[each], launch.arguments[each].data(), sizeof(int));
  return {sizes[0], sizes[1], sizes[2]};
}

double original_time(const Sizes& s) { return 3 + std::max(over(s.m, 16) * over(s.n, 16) / 132.0, 1.0) * s.d * 0.02; }

// Tiles of 128 x 128 x 16: ten times as fast where they fill 132 multiprocessors.
double tiled_time(const Sizes& s) {
  return 3 + over(over(s.m, 128) * over(s.n, 128), 132) * (6 + over(s.d, 16) * 16 * 0.128);
}

class Boundaries : public ::testing::Test {
 protected:
  Comparison comparison(const Sizes& sizes, bool is_repeated = false) const {
    return {launch_of(sizes), is_repeated, original_time(sizes), speedup(sizes, is_repeated)};
  }

  BoundarySearch search(std::vector<Comparison> seen = {}) {
    const auto size = [](std::size_t parameter, int value) { return Boundary::Size{{parameter, 0, 4, value}}; };
    return {{{size(0, tuned.m), 2}, {size(1, tuned.n), 1}, {size(2, tuned.d)}},
            comparison(tuned),
            std::move(seen),
            [this](const ModelLaunch& launch, bool is_repeated) -> std::optional<Comparison> {
              const Sizes sizes = sizes_of(launch);
              EXPECT_EQ(launch.shape.grid, launch_of(sizes).shape.grid) << "the grid covers the sizes";
              EXPECT_TRUE(sizes.m <= tuned.m && sizes.n <= tuned.n && sizes.d <= tuned.d) << "it leaves the buffers";
              timed.push_back(sizes);
              return faults(sizes, is_repeated) ? std::nullopt : std::optional(comparison(sizes, is_repeated));
            }};
  }

  static bool admits(const std::optional<Boundary>& boundary, const Sizes& sizes) {
    const ModelLaunch launch = launch_of(sizes);
    return boundary.value().admits(launch.shape, launch.arguments);
  }

  // Larger sizes than the tuned ones too.
  void expect_no_loss(const std::optional<Boundary>& boundary) const {
    constexpr std::array kSizes{1, 2, 3, 7, 16, 17, 33, 64, 100, 129, 256, 300, 513, 700, 1024, 1500, 2048, 16384};
    for (const int m : kSizes)
      for (const int n : kSizes)
        for (const int d : kSizes)
          ASSERT_TRUE(!admits(boundary, {m, n, d}) || speedup({m, n, d}, true) > 0.95) << m << " " << n << " " << d;
  }

  Sizes tuned{2048, 2048, 2048};
  std::function<double(const Sizes&, bool)> speedup = [](const Sizes& sizes, bool) {
    return original_time(sizes) / tiled_time(sizes);
  };
  std::function<bool(const Sizes&, bool)> faults = [](const Sizes&, bool) { return false; };
  std::vector<Sizes> timed;
};

TEST_F(Boundaries, KeepsLargeTilesFromSmallThinAndShallowLaunches) {
  const std::optional<Boundary> boundary = search().find_boundary();
  expect_no_loss(boundary);
  for (const Sizes& sizes : {tuned, {2000, 2032, 1924}, {1024, 1024, 1024}, {512, 2048, 512}, {8192, 8192, 8192}})
    EXPECT_TRUE(admits(boundary, sizes)) << sizes.m;
  EXPECT_LT(timed.size(), 100);
}

TEST_F(Boundaries, HasNoConditionForAVariantThatAlwaysWins) {
  speedup = [](const Sizes&, bool) { return 2; };
  EXPECT_EQ(search().find_boundary(), Boundary());
}

TEST_F(Boundaries, BoundsOnlyWhatMatters) {
  speedup = [](const Sizes& sizes, bool) { return sizes.d >= 20 ? 2 : 0.5; };
  EXPECT_EQ(search().find_boundary(), (Boundary{.sizes = {{{2, 0, 4, 32}}}}));
}

TEST_F(Boundaries, LeavesATieToTheOriginal) {
  speedup = [](const Sizes& sizes, bool) { return sizes.d >= 64 ? 2 : 1.05; };
  EXPECT_EQ(search().find_boundary(), (Boundary{.sizes = {{{2, 0, 4, 64}}}}));
}

TEST_F(Boundaries, CountsALossThatShowsOnlyWithWarmCaches) {
  speedup = [](const Sizes& sizes, bool is_repeated) { return is_repeated && sizes.d < 64 ? 0.7 : 2; };
  expect_no_loss(search().find_boundary());
  EXPECT_TRUE(search().find_loss());
}

TEST_F(Boundaries, KeepsNearbySizesWhereHalfOfAnySizeLoses) {
  speedup = [](const Sizes& sizes, bool) { return std::min({sizes.m, sizes.n, sizes.d}) > 1400 ? 1.5 : 0.8; };
  const std::optional<Boundary> boundary = search().find_boundary();
  expect_no_loss(boundary);
  EXPECT_TRUE(admits(boundary, {1900, 1850, 1800}));
}

TEST_F(Boundaries, AsksForAMultipleWhereOtherSizesLose) {
  speedup = [](const Sizes& sizes, bool) { return sizes.n % 4 == 0 ? 1.5 : 0.8; };
  EXPECT_TRUE(search().find_loss());
  EXPECT_EQ(search().find_boundary(), (Boundary{.sizes = {{{1, 0, 4, 4}, true, 4}}}));
}

TEST_F(Boundaries, LeavesWhatFaultsToTheOriginal) {
  speedup = [](const Sizes&, bool) { return 2; };
  faults = [](const Sizes& sizes, bool) { return sizes.d < 100; };
  const std::optional<Boundary> boundary = search().find_boundary();
  EXPECT_FALSE(admits(boundary, {2048, 2048, 99}));
  EXPECT_TRUE(admits(boundary, {256, 256, 128}));
  EXPECT_FALSE(search().find_loss());
}

TEST_F(Boundaries, GivesUpOnAKernelThatFaultsOnEveryOtherLaunch) {
  faults = [](const Sizes&, bool) { return true; };
  const std::optional<Boundary> boundary = search().find_boundary();
  EXPECT_EQ(timed.size(), 3);
  EXPECT_TRUE(admits(boundary, {2000, 2032, 1924}));
  EXPECT_FALSE(admits(boundary, {1024, 2048, 2048}));
}

TEST_F(Boundaries, DoesWithoutRepeatedRunsOfAKernelThatFaultsOnThem) {
  speedup = [](const Sizes&, bool) { return 2; };
  faults = [](const Sizes&, bool is_repeated) { return is_repeated; };
  EXPECT_EQ(search().find_boundary(), Boundary());
}

TEST_F(Boundaries, FindsALossAtAnyScaleAndNoneInATie) {
  speedup = [](const Sizes&, bool) { return 0.99; };
  EXPECT_FALSE(search().find_loss());
  EXPECT_LT(timed.size(), 50);

  speedup = [](const Sizes& sizes, bool) { return sizes.m > 10 && sizes.m < 100 && sizes.d > 1000 ? 0.9 : 1.2; };
  BoundarySearch both = search();
  EXPECT_EQ(sizes_of(both.find_loss().value().launch).m, 32);
  expect_no_loss(both.find_boundary());
}

TEST_F(Boundaries, TakesOneSlightlySlowTimingForNoise) {
  speedup = [&](const Sizes&, bool) { return timed.size() == 3 ? 0.9 : 1; };
  EXPECT_FALSE(search().find_loss());
}

TEST_F(Boundaries, AdmitsALaunchOfTheProgramThatWinsByLessThanTheMargin) {
  speedup = [](const Sizes& sizes, bool) { return sizes.d >= 512 ? 3 : sizes.d >= 50 ? 1.1 : 0.7; };
  EXPECT_FALSE(admits(search().find_boundary(), {2048, 2048, 100}));
  const std::optional<Boundary> boundary =
      search({comparison({2048, 2048, 100}), comparison({2048, 2048, 10})}).find_boundary();
  EXPECT_TRUE(admits(boundary, {2048, 2048, 100}));
  expect_no_loss(boundary);
}

TEST_F(Boundaries, LeavesOutALaunchOfTheProgramThatLoses) {
  speedup = [](const Sizes&, bool) { return 2; };
  for (const int depth : {300, 2040}) {
    Comparison seen = comparison({2048, 2048, depth});
    seen.speedup = 0.8;
    EXPECT_TRUE(search({seen}).find_loss());
    const std::optional<Boundary> boundary = search({seen}).find_boundary();
    EXPECT_FALSE(admits(boundary, {2048, 2048, depth}));
    EXPECT_TRUE(admits(boundary, tuned));
  }
}

TEST_F(Boundaries, LeavesOutTheOnlyLargerLaunchOfTheProgramIfItLoses) {
  Comparison seen = comparison({4096, 2048, 2048});
  seen.speedup = 0.8;
  const std::optional<Boundary> boundary = search({seen}).find_boundary();
  EXPECT_FALSE(admits(boundary, {4096, 2048, 2048}));
  EXPECT_TRUE(admits(boundary, tuned));
}

TEST_F(Boundaries, HasNoneIfALaunchThatLosesDiffersOnlyInALargerArgument) {
  Comparison seen = comparison({2048, 2048, 4096});
  seen.speedup = 0.8;
  EXPECT_EQ(search({seen}).find_boundary(), std::nullopt);
}

TEST(BoundaryOfAGrid, CountsThreadsSoThatItServesOtherBlocks) {
  const auto compare = [](const ModelLaunch& launch, bool is_repeated) {
    return Comparison{launch, is_repeated, 10, launch.shape.grid.x >= 500 ? 2 : 0.5};
  };
  const Boundary boundary =
      BoundarySearch({{.axes = 1}}, compare({{{65536}, {256}}}, false), {}, compare).find_boundary().value();
  EXPECT_EQ(boundary, Boundary{.threads_along = {512UL * 256}});
  EXPECT_TRUE(boundary.admits({{128}, {1024}}, {}));
  EXPECT_FALSE(boundary.admits({{2048}, {32}}, {}));
}

TEST(BoundaryOfASlowKernel, TakesAboutAsLongAsConfirmingIt) {
  constexpr double kMicroseconds = 5e6;
  int timings = 0;
  const auto compare = [&](const ModelLaunch& launch, bool is_repeated) {
    ++timings;
    return Comparison{launch, is_repeated, kMicroseconds, 2};
  };
  const Comparison tuned{{{{65536}, {256}}}, false, kMicroseconds, 2};
  const Boundary boundary = BoundarySearch({{.axes = 1}}, tuned, {}, compare).find_boundary().value();
  EXPECT_EQ(timings, 3);
  EXPECT_EQ(boundary, Boundary{.threads_along = {16384UL * 256}});
}

TEST_F(Boundaries, EndsBelowALargerLaunchThatLoses) {
  Comparison largest = comparison({8192, 8192, 2048});
  largest.speedup = 0.5;
  const std::optional<Boundary> boundary = search({comparison({4096, 2048, 2048}), largest}).find_boundary();
  EXPECT_TRUE(admits(boundary, {4096, 2100, 2048}));
  EXPECT_FALSE(admits(boundary, {4096, 4096, 2048}));
}

TEST_F(Boundaries, KeepsAVariantForFewThreadsNearWhatWasTimed) {
  EXPECT_TRUE(admits(search().find_boundary(), {65536, 65536, 2048}));
  const std::optional<Boundary> boundary = search().find_boundary(true);
  EXPECT_TRUE(admits(boundary, {4096, 4096, 2048}));
  EXPECT_FALSE(admits(boundary, {8192, 4096, 2048}));
}

}  // namespace
}  // namespace autotune::tuner

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>
#include <vector>

#include "compare_image.h"
#include "runtime/comparer.h"
#include "runtime/compiler.h"
#include "runtime/timer.h"
#include "tests/runtime/needs_gpu.h"

namespace autotune::runtime {
namespace {

class RuntimeOnGpu : public testing::NeedsGpu {
 protected:
  void SetUp() override {
    NeedsGpu::SetUp();
    if (!IsSkipped()) context.emplace(device);
  }

  template <class T>
  Difference compare(const std::vector<T>& actual, const std::vector<T>& expected, int float_bytes) {
    const DeviceMemory first(actual.size() * sizeof(T));
    const DeviceMemory second(expected.size() * sizeof(T));
    upload(first.span(), actual.data());
    upload(second.span(), expected.data());
    if (!comparer) comparer.emplace(device);
    return comparer->compare(first.span(), second.span(), float_bytes);
  }

  Compiler compiler{Toolkit::find()};
  std::optional<Context> context;
  std::optional<Comparer> comparer;
};

TEST_F(RuntimeOnGpu, ComparesBytesToTheVeryEnd) {
  const std::vector<char> expected(3'000'001, 5);
  std::vector<char> actual = expected;
  EXPECT_EQ(compare(actual, expected, 0).count, 0);
  actual.front() = actual.back() = 6;
  EXPECT_EQ(compare(actual, expected, 0).count, 2);
}

TEST_F(RuntimeOnGpu, FallsBackOnPtxWhereTheDriverTakesNoMachineCode) {
  EXPECT_GT(Module("no machine code", kCompareImagePtx).function("compare").largest_block(), 0);
}

TEST_F(RuntimeOnGpu, TellsRoundingFromErrors) {
  const std::vector<float> expected{1, 1e-9F, 1e36F};
  const Difference rounded = compare<float>({std::nextafter(1.0F, 2.0F), 2e-9F, 1e36F}, expected, 4);
  EXPECT_EQ(rounded.count, 2);
  EXPECT_EQ(rounded.largest_error, std::numeric_limits<float>::epsilon());
  EXPECT_TRUE(very_close(rounded, 4));
  EXPECT_FALSE(very_close(compare<float>({1.001F, 1e-9F, 1e36F}, expected, 4), 4));
}

TEST_F(RuntimeOnGpu, ReadsHalvesAndDoubles) {
  EXPECT_EQ(compare<std::uint16_t>({0x3c01}, {0x3c00}, 2).largest_error, 1.0 / 1024);
  EXPECT_EQ(compare<double>({2.5}, {2}, 8).largest_error, 0.5);
}

TEST_F(RuntimeOnGpu, ANanEqualsItselfAndIsCloseToNothing) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(compare<float>({nan}, {nan}, 4).count, 0);
  EXPECT_FALSE(very_close(compare<float>({nan}, {1}, 4), 4));
}

TEST_F(RuntimeOnGpu, TheTimerRunsWorkOnceAndSurvivesAFailureToQueue) {
  const Module module(
      compiler.compile("extern \"C\" __global__ void Mark(int* p) { *p += 1; }", "Mark", {"-arch=" + device.arch})
          .cubin);
  const DeviceMemory memory(sizeof(int));
  DeviceSpan counter = memory.span();
  fill(counter, 0);
  std::array<void*, 1> arguments{&counter.address};
  const auto launch = [&] { module.function("Mark").launch({}, arguments); };
  launch();

  Timer timer(device);
  EXPECT_GT(timer.microseconds(launch), 0);
  EXPECT_THROW(timer.microseconds([] { throw std::runtime_error("failed to queue"); }), std::runtime_error);
  EXPECT_GT(timer.microseconds(launch), 0);
  int launches = 0;
  download(&launches, counter);
  EXPECT_EQ(launches, 3);
}

}  // namespace
}  // namespace autotune::runtime

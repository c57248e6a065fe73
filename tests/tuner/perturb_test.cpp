#include "tuner/worker/perturb.h"

#include <gmock/gmock.h>

#include <bit>
#include <limits>
#include <set>

namespace autotune::tuner {
namespace {

using ::testing::AllOf;
using ::testing::Ge;
using ::testing::Le;

template <class Float>
std::vector<Float> perturbed(std::vector<Float> values, const rewriter::Contents& contents = {sizeof(Float)}) {
  perturb({reinterpret_cast<char*>(values.data()), values.size() * sizeof(Float)}, contents, 0, 0);
  return values;
}

template <class Float>
void expect_values_nearby() {
  using Limits = std::numeric_limits<Float>;
  const auto plain = AllOf(Ge(0.25), Le(0.5));
  EXPECT_THAT(
      perturbed<Float>({8, -8, 0, Limits::quiet_NaN(), -Limits::infinity(), Limits::denorm_min()}),
      ::testing::ElementsAre(AllOf(Ge(7), Le(8)), AllOf(Ge(-8), Le(-7)), plain, plain, plain, Limits::denorm_min()));
}

TEST(Perturb, FloatsMoveALittleTowardsZeroAndBlanksGetValues) {
  expect_values_nearby<float>();
  expect_values_nearby<double>();
}

TEST(Perturb, ConstantInputsGainVariety) {
  const std::vector<_Float16> values = perturbed(std::vector<_Float16>(100, 1));
  const std::set<float> distinct(values.begin(), values.end());
  EXPECT_GT(distinct.size(), 50);
  EXPECT_THAT(distinct, ::testing::Each(AllOf(Ge(0.875), Le(1))));
}

TEST(Perturb, Bfloat16HasItsOwnExponent) {
  constexpr std::uint16_t kEight = 0x4100;
  std::vector<std::uint16_t> bits(100, kEight);
  bits[0] = 0;
  std::vector<float> values;
  for (const std::uint32_t each : perturbed(bits, {.is_bfloat16 = true}))
    values.push_back(std::bit_cast<float>(each << 16));
  EXPECT_THAT(values[0], AllOf(Ge(0.25), Le(0.5)));
  const std::set<float> distinct(values.begin() + 1, values.end());
  EXPECT_GT(distinct.size(), 10);
  EXPECT_THAT(distinct, ::testing::Each(AllOf(Ge(7), Le(8))));
}

TEST(Perturb, IntegersStayAsTheyWereCaptured) {
  const std::vector<int> indices{0, 7, 1 << 30, -1};
  EXPECT_EQ(perturbed(indices, {}), indices);
}

}  // namespace
}  // namespace autotune::tuner

#include "tuner/worker/metrics.h"

#include <gmock/gmock.h>

namespace autotune::tuner {
namespace {

using ::testing::IsEmpty;
using ::testing::Not;

TEST(Metrics, EveryChipFromTuringToBlackwellHasAllOfThem) {
  const Cupti cupti(runtime::Toolkit::find());
  for (const char* chip : {"TU104", "GA100", "AD102", "GH100", "GB100"}) {
    const Metrics metrics(cupti, chip);
    EXPECT_THAT(metrics.missing(), IsEmpty()) << chip;
    EXPECT_THAT(metrics.config_image(), Not(IsEmpty())) << chip;
    EXPECT_LE(metrics.passes(), 16) << chip;
  }
}

TEST(Metrics, AnUnknownChipIsAnError) {
  const Cupti cupti(runtime::Toolkit::find());
  EXPECT_THROW(Metrics(cupti, "XY999"), std::runtime_error);
}

}  // namespace
}  // namespace autotune::tuner

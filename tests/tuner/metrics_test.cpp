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

// Built with any later header, the tool must still give the sizes that CUPTI 13.0 knows.
TEST(Metrics, StructSizesAreThoseOfTheFirstCuda13) {
  EXPECT_EQ(CuptiSize<CUpti_Profiler_Host_Initialize_Params>::kBytes, 48);
  EXPECT_EQ(CuptiSize<CUpti_Profiler_Host_GetMetricProperties_Params>::kBytes, 60);
}

TEST(Metrics, AnUnknownChipIsAnError) {
  const Cupti cupti(runtime::Toolkit::find());
  EXPECT_THROW(Metrics(cupti, "XY999"), std::runtime_error);
}

}  // namespace
}  // namespace autotune::tuner

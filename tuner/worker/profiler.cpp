#include "tuner/worker/profiler.h"

#include <memory>

namespace autotune::tuner {
namespace {

std::string chip_of(const Cupti& cupti, const runtime::Device& device) {
  AUTOTUNE_CUPTI_CALL(cupti, cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, .pPriv = nullptr);
  return AUTOTUNE_CUPTI_CALL(cupti, cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                             .deviceIndex = static_cast<std::size_t>(device.handle))
      .pChipName;
}

}  // namespace

Profiler::Profiler(const runtime::Toolkit& toolkit, const runtime::Device& device, const runtime::Context& context)
    : cupti_(toolkit),
      context_(context.handle()),
      metrics_(cupti_, chip_of(cupti_, device)),
      config_(metrics_.config_image()) {}

std::vector<Counter> Profiler::profile(const std::function<void()>& restore,
                                       const std::function<void()>& launch) const {
  CUpti_RangeProfiler_Object* profiler =
      AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, .ctx = context_)
          .pRangeProfilerObject;
  CUpti_RangeProfiler_Disable_Params disable{CuptiSize<CUpti_RangeProfiler_Disable_Params>::kBytes, nullptr, profiler};
  const std::unique_ptr<decltype(disable), decltype(cupti_.cuptiRangeProfilerDisable)> disabler(
      &disable, cupti_.cuptiRangeProfilerDisable);

  std::vector<const char*> names = metrics_.names();
  std::vector<std::uint8_t> data(
      AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params,
                          .pRangeProfilerObject = profiler, .pMetricNames = names.data(), .numMetrics = names.size(),
                          .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
          .counterDataSize);
  AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerCounterDataImageInitialize,
                      CUpti_RangeProfiler_CounterDataImage_Initialize_Params, .pRangeProfilerObject = profiler,
                      .counterDataSize = data.size(), .pCounterData = data.data());

  for (CUpti_RangeProfiler_Stop_Params pass{.targetNestingLevel = 1}; pass.isAllPassSubmitted == 0;) {
    restore();
    runtime::synchronize();
    AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
                        .pRangeProfilerObject = profiler, .configSize = config_.size(), .pConfig = config_.data(),
                        .counterDataImageSize = data.size(), .pCounterDataImage = data.data(), .range = CUPTI_AutoRange,
                        .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                        .minNestingLevel = 1, .passIndex = pass.passIndex,
                        .targetNestingLevel = static_cast<std::uint16_t>(pass.targetNestingLevel));
    AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
                        .pRangeProfilerObject = profiler);
    launch();
    runtime::synchronize();
    pass = AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                               .pRangeProfilerObject = profiler);
  }
  AUTOTUNE_CUPTI_CALL(cupti_, cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
                      .pRangeProfilerObject = profiler);
  return metrics_.evaluate(data);
}

}  // namespace autotune::tuner

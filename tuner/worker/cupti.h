// CUPTI's range profiler, loaded at run time.
#pragma once

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cstddef>
#include <stdexcept>

#include "runtime/shared_library.h"
#include "runtime/toolkit.h"

namespace autotune::tuner {

// Each function takes one struct, which must state its own size. Later headers add fields, and an older CUPTI rejects
// the sizes that they give, while a newer one takes the older sizes. So each size ends at the last field of CUDA 13.0.
template <class Parameters>
struct CuptiSize;

#define AUTOTUNE_CUPTI_SIZE(Parameters, last_field)                                                          \
  template <>                                                                                                \
  struct CuptiSize<Parameters> {                                                                             \
    static constexpr std::size_t kBytes = offsetof(Parameters, last_field) + sizeof(Parameters::last_field); \
  }
// NOLINTBEGIN(bugprone-sizeof-expression): some of the fields are pointers
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Initialize_Params, pPriv);
AUTOTUNE_CUPTI_SIZE(CUpti_Device_GetChipName_Params, pChipName);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_Initialize_Params, pHostObject);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_Deinitialize_Params, pHostObject);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_GetMetricProperties_Params, metricType);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_GetNumOfPasses_Params, numOfPasses);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage);
AUTOTUNE_CUPTI_SIZE(CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, pCounterData);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted);
AUTOTUNE_CUPTI_SIZE(CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped);
// NOLINTEND(bugprone-sizeof-expression)
#undef AUTOTUNE_CUPTI_SIZE

struct Cupti {
  runtime::SharedLibrary library;

  AUTOTUNE_IMPORT(library, cuptiGetResultString);
  AUTOTUNE_IMPORT(library, cuptiProfilerInitialize);
  AUTOTUNE_IMPORT(library, cuptiDeviceGetChipName);

  AUTOTUNE_IMPORT(library, cuptiProfilerHostInitialize);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostDeinitialize);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostGetMetricProperties);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostConfigAddMetrics);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostGetNumOfPasses);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostGetConfigImageSize);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostGetConfigImage);
  AUTOTUNE_IMPORT(library, cuptiProfilerHostEvaluateToGpuValues);

  AUTOTUNE_IMPORT(library, cuptiRangeProfilerEnable);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerDisable);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerGetCounterDataSize);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerCounterDataImageInitialize);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerSetConfig);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerStart);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerStop);
  AUTOTUNE_IMPORT(library, cuptiRangeProfilerDecodeData);

  explicit Cupti(const runtime::Toolkit& toolkit) : library(library_of(toolkit)) {}

  static std::filesystem::path library_of(const runtime::Toolkit& toolkit) {
    constexpr int kFirstWithRanges = 12060;
    if (toolkit.version() < kFirstWithRanges) throw std::runtime_error("they take CUDA 12.6 or later");
    return toolkit.library("cupti");
  }

  // Calls `function` and returns the parameters, which hold its results.
  template <class Parameters>
  Parameters call(CUptiResult (*function)(Parameters*), Parameters parameters) const {
    const CUptiResult result = function(&parameters);
    if (result == CUPTI_SUCCESS) return parameters;
    const char* words = "CUPTI failed";
    cuptiGetResultString(result, &words);
    throw std::runtime_error(words);
  }
};

}  // namespace autotune::tuner

// Calls a function of `cupti`.
#define AUTOTUNE_CUPTI_CALL(cupti, function, Parameters, ...) \
  (cupti).call((cupti).function, Parameters{.structSize = CuptiSize<Parameters>::kBytes, __VA_ARGS__})

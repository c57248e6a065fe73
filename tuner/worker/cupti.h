// CUPTI's range profiler, loaded at run time.
#pragma once

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <stdexcept>

#include "runtime/shared_library.h"
#include "runtime/toolkit.h"

namespace autotune::tuner {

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

  explicit Cupti(const runtime::Toolkit& toolkit) : library(toolkit.library("cupti")) {}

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

// Calls a function of `cupti`. Each takes one struct, which must state its own size.
#define AUTOTUNE_CUPTI_CALL(cupti, function, Parameters, ...) \
  (cupti).call((cupti).function, Parameters{.structSize = Parameters##_STRUCT_SIZE, __VA_ARGS__})

#include "tuner/worker/metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace autotune::tuner {
namespace {

// A counter is (metric + plus) / per, where the last two are optional.
struct Formula {
  const char* name;
  const char* label;
  const char* metric;
  const char* plus = nullptr;
  const char* per = nullptr;
};

constexpr Formula kFormulas[] = {
    {"shared_bank_conflicts", "shared bank conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"},
    {"shared_wavefronts", "shared wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
     "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"},
    {"global_requests", "global requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
     "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
    {"sectors_per_load", "sectors per load request", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", nullptr,
     "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
    {"sectors_per_store", "sectors per store request", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", nullptr,
     "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
    {"local_loads", "local loads", "smsp__inst_executed_op_local_ld.sum"},
    {"local_stores", "local stores", "smsp__inst_executed_op_local_st.sum"},
    {"constant_replays", "constant replays", "sm__idc_divergent_instruction_replays.sum"},
    {"active_threads_per_warp", "active threads per warp",
     "smsp__average_thread_inst_executed_per_inst_executed.ratio"},
    {"occupancy_percent", "occupancy, %", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"dram_percent", "DRAM throughput, %", "dram__throughput.avg.pct_of_peak_sustained_elapsed"},
};

std::size_t index_of(const std::vector<const char*>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) - names.begin();
}

}  // namespace

Metrics::Metrics(const Cupti& cupti, const std::string& chip)
    : cupti_(cupti),
      host_(AUTOTUNE_CUPTI_CALL(cupti, cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                                .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip.c_str())
                .pHostObject) {
  for (const Formula& formula : kFormulas) {
    for (const char* name : {formula.metric, formula.plus, formula.per}) {
      if (name == nullptr || index_of(names_, name) < names_.size()) continue;
      // One at a time, because one unknown name fails all that are added with it.
      CUpti_Profiler_Host_ConfigAddMetrics_Params add{CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE, nullptr,
                                                      host_, &name, 1};
      (cupti.cuptiProfilerHostConfigAddMetrics(&add) == CUPTI_SUCCESS ? names_ : missing_).push_back(name);
    }
  }
}

Metrics::~Metrics() {
  CUpti_Profiler_Host_Deinitialize_Params end{CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE, nullptr, host_};
  cupti_.cuptiProfilerHostDeinitialize(&end);
}

std::vector<std::uint8_t> Metrics::config_image() const {
  std::vector<std::uint8_t> image(AUTOTUNE_CUPTI_CALL(cupti_, cuptiProfilerHostGetConfigImageSize,
                                                      CUpti_Profiler_Host_GetConfigImageSize_Params,
                                                      .pHostObject = host_)
                                      .configImageSize);
  AUTOTUNE_CUPTI_CALL(cupti_, cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                      .pHostObject = host_, .configImageSize = image.size(), .pConfigImage = image.data());
  return image;
}

std::vector<Counter> Metrics::evaluate(const std::vector<std::uint8_t>& counter_data) const {
  std::vector<const char*> names = names_;
  std::vector<double> values(names.size());
  AUTOTUNE_CUPTI_CALL(cupti_, cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
                      .pHostObject = host_, .pCounterDataImage = counter_data.data(),
                      .counterDataImageSize = counter_data.size(), .ppMetricNames = names.data(),
                      .numMetrics = names.size(), .pMetricValues = values.data());
  values.push_back(std::numeric_limits<double>::quiet_NaN());  // where index_of() puts a missing metric
  const auto value_of = [&](const char* name, double unnamed) {
    return name == nullptr ? unnamed : values[index_of(names, name)];
  };

  std::vector<Counter> counters;
  for (const Formula& formula : kFormulas) {
    const double sum = value_of(formula.metric, 0) + value_of(formula.plus, 0);
    const double value = sum == 0 ? 0 : sum / value_of(formula.per, 1);
    if (std::isfinite(value)) counters.push_back({formula.name, formula.label, value});
  }
  return counters;
}

}  // namespace autotune::tuner

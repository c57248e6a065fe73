#include "tuner/worker/metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace autotune::tuner {
namespace {

// A counter is the sum of its metrics, over the sum of those in `per` if there are any.
struct Formula {
  const char* name;
  const char* label;  // empty for one that the table of counters leaves to other parts of the report
  std::vector<std::string> metrics;
  std::vector<std::string> per = {};
  double scale = 1;
};

std::string conflicts(const std::string& op) {
  return "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_" + op + ".sum";
}
std::string wavefronts(const std::string& op) { return "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_" + op + ".sum"; }
std::string instructions(const std::string& op) { return "smsp__inst_executed_op_" + op + ".sum"; }
std::string requests(const std::string& op) { return "l1tex__t_requests_pipe_lsu_mem_global_op_" + op + ".sum"; }
std::string sectors(const std::string& op) { return "l1tex__t_sectors_pipe_lsu_mem_global_op_" + op + ".sum"; }
std::string load_of(const std::string& unit) { return unit + ".avg.pct_of_peak_sustained_elapsed"; }
std::string stalls(const std::string& cause) { return "smsp__warp_issue_stalled_" + cause + "_per_warp_active.pct"; }

// "pred_on_any" leaves out instructions that no lane takes part in, which make no request.
const std::vector<Formula>& formulas() {
  static const std::vector<Formula> kFormulas{
      {"shared_bank_conflicts", "shared bank conflicts", {conflicts("ld"), conflicts("st")}},
      {"shared_wavefronts", "shared wavefronts", {wavefronts("ld"), wavefronts("st")}},
      {"global_requests", "global requests", {requests("ld"), requests("st")}},
      {"sectors_per_load", "sectors per load request", {sectors("ld")}, {requests("ld")}},
      {"sectors_per_store", "sectors per store request", {sectors("st")}, {requests("st")}},
      {"local_loads", "local loads", {instructions("local_ld")}},
      {"local_stores", "local stores", {instructions("local_st")}},
      {"constant_replays", "constant replays", {"sm__idc_divergent_instruction_replays.sum"}},
      {"active_threads_per_warp",
       "active threads per warp",
       {"smsp__average_thread_inst_executed_per_inst_executed.ratio"}},
      {"occupancy_percent", "occupancy, %", {"sm__warps_active.avg.pct_of_peak_sustained_active"}},

      {"global_loads", "", {requests("ld")}},
      {"global_stores", "", {requests("st")}},
      {"global_atomics", "", {requests("atom"), requests("red")}},
      {"sectors_per_atomic", "", {sectors("atom"), sectors("red")}, {requests("atom"), requests("red")}},
      {"shared_loads", "", {instructions("shared_ld_pred_on_any")}},
      {"shared_stores", "", {instructions("shared_st_pred_on_any")}},
      {"shared_atomics", "", {instructions("shared_atom_pred_on_any")}},
      {"wavefronts_per_load", "", {wavefronts("ld")}, {instructions("shared_ld_pred_on_any")}},
      {"wavefronts_per_store", "", {wavefronts("st")}, {instructions("shared_st_pred_on_any")}},
      {"wavefronts_per_atomic", "", {wavefronts("atom")}, {instructions("shared_atom_pred_on_any")}},
      {"conflicts_per_load", "", {conflicts("ld")}, {instructions("shared_ld_pred_on_any")}},
      {"conflicts_per_store", "", {conflicts("st")}, {instructions("shared_st_pred_on_any")}},
      {"conflicts_per_atomic", "", {conflicts("atom")}, {instructions("shared_atom_pred_on_any")}},
      {"working_threads_per_warp", "", {"smsp__average_thread_inst_executed_pred_on_per_inst_executed.ratio"}},
      {"dram_bytes", "", {"dram__bytes.sum"}},
      {"profiled_microseconds", "", {"gpu__time_duration.sum"}, {}, 1e-3},

      {"dram_percent", "", {load_of("dram__throughput")}},
      {"l2_percent", "", {load_of("lts__throughput")}},
      {"l1_percent", "", {load_of("l1tex__throughput")}},
      {"constant_percent", "", {load_of("idc__request_cycles_active")}},
      {"fp32_percent", "", {load_of("sm__pipe_fma_cycles_active")}},
      {"fp64_percent", "", {load_of("sm__pipe_fp64_cycles_active")}},
      {"integer_percent", "", {load_of("sm__pipe_alu_cycles_active")}},
      {"special_percent", "", {load_of("sm__inst_executed_pipe_xu")}},
      {"tensor_percent", "", {load_of("sm__pipe_tensor_cycles_active")}},
      {"issue_percent", "", {load_of("smsp__issue_active")}},
      {"memory_wait_percent", "", {stalls("long_scoreboard"), stalls("lg_throttle")}},
      {"shared_wait_percent", "", {stalls("short_scoreboard"), stalls("mio_throttle")}},
      {"barrier_wait_percent", "", {stalls("barrier")}},
  };
  return kFormulas;
}

std::size_t index_of(const std::vector<const char*>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) - names.begin();
}

}  // namespace

Metrics::Metrics(const Cupti& cupti, const std::string& chip)
    : cupti_(cupti),
      host_(AUTOTUNE_CUPTI_CALL(cupti, cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                                .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip.c_str())
                .pHostObject) {
  for (const Formula& formula : formulas()) {
    for (const std::vector<std::string>* part : {&formula.metrics, &formula.per}) {
      for (const std::string& name : *part) {
        if (index_of(names_, name) < names_.size()) continue;
        CUpti_Profiler_Host_GetMetricProperties_Params query{
            CuptiSize<CUpti_Profiler_Host_GetMetricProperties_Params>::kBytes, nullptr, host_, name.c_str()};
        (cupti.cuptiProfilerHostGetMetricProperties(&query) == CUPTI_SUCCESS ? names_ : missing_)
            .push_back(name.c_str());
      }
    }
  }
  // All at once: added one by one they take several times as many passes. But one unknown name would fail them all.
  AUTOTUNE_CUPTI_CALL(cupti, cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                      .pHostObject = host_, .ppMetricNames = names_.data(), .numMetrics = names_.size());
}

Metrics::~Metrics() {
  CUpti_Profiler_Host_Deinitialize_Params end{CuptiSize<CUpti_Profiler_Host_Deinitialize_Params>::kBytes, nullptr,
                                              host_};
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

std::size_t Metrics::passes() const {
  std::vector<std::uint8_t> image = config_image();
  return AUTOTUNE_CUPTI_CALL(cupti_, cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
                             .configImageSize = image.size(), .pConfigImage = image.data())
      .numOfPasses;
}

std::vector<Counter> Metrics::evaluate(const std::vector<std::uint8_t>& counter_data) const {
  std::vector<const char*> names = names_;
  std::vector<double> values(names.size());
  AUTOTUNE_CUPTI_CALL(cupti_, cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
                      .pHostObject = host_, .pCounterDataImage = counter_data.data(),
                      .counterDataImageSize = counter_data.size(), .ppMetricNames = names.data(),
                      .numMetrics = names.size(), .pMetricValues = values.data());
  values.push_back(std::numeric_limits<double>::quiet_NaN());  // where index_of() puts a missing metric
  const auto sum_of = [&](const std::vector<std::string>& metrics) {
    double sum = 0;
    for (const std::string& name : metrics) sum += values[index_of(names, name)];
    return sum;
  };

  std::vector<Counter> counters{{"passes", "", static_cast<double>(passes())}};
  for (const Formula& formula : formulas()) {
    double value = formula.scale * sum_of(formula.metrics);
    if (value != 0 && !formula.per.empty()) value /= sum_of(formula.per);
    if (std::isfinite(value)) counters.push_back({formula.name, formula.label, value});
  }
  return counters;
}

}  // namespace autotune::tuner

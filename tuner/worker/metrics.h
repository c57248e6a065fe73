#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tuner/measure/gpu_results.h"
#include "tuner/worker/cupti.h"

namespace autotune::tuner {

// The hardware metrics behind the counters that the tool shows. This half of CUPTI needs no GPU.
class Metrics {
 public:
  // `chip` is CUPTI's name, such as GH100. A metric that the chip lacks is left out, with the counters that need it.
  Metrics(const Cupti& cupti, const std::string& chip);
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  const std::vector<const char*>& names() const { return names_; }
  const std::vector<const char*>& missing() const { return missing_; }

  // Tells the GPU what to collect.
  std::vector<std::uint8_t> config_image() const;
  // How often the kernel must run, since the GPU counts only a few things at a time.
  std::size_t passes() const;

  std::vector<Counter> evaluate(const std::vector<std::uint8_t>& counter_data) const;

 private:
  const Cupti& cupti_;
  CUpti_Profiler_Host_Object* host_;
  std::vector<const char*> names_;
  std::vector<const char*> missing_;
};

}  // namespace autotune::tuner

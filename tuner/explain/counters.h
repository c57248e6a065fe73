// Hardware counters, by the names that report.json has for them.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "tuner/measure/gpu_results.h"

namespace autotune::tuner {

class Counters {
 public:
  explicit Counters(std::span<const Counter> all) : all_(all) {}

  bool has(std::string_view name) const { return find(name) != all_.end(); }
  // Zero if it was not read.
  double operator[](std::string_view name) const { return has(name) ? find(name)->value : 0; }

 private:
  std::span<const Counter>::iterator find(std::string_view name) const {
    return std::ranges::find(all_, name, &Counter::name);
  }

  std::span<const Counter> all_;
};

}  // namespace autotune::tuner

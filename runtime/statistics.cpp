#include "runtime/statistics.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>

namespace autotune::runtime {
namespace {

// How many samples to leave out at each end. The number of samples under the true median is binomial, and each tail
// may hold 2.5%.
std::size_t samples_outside(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_chance = -n * std::log(2.0);
  double tail = std::exp(log_chance);
  for (std::size_t outside = 0;; ++outside) {
    const auto k = static_cast<double>(outside);
    log_chance += std::log((n - k) / (k + 1));
    tail += std::exp(log_chance);
    if (tail > 0.025) return outside;
  }
}

}  // namespace

Estimate estimate(std::vector<double> samples) {
  if (samples.empty()) throw std::invalid_argument("an estimate needs a sample");
  std::sort(samples.begin(), samples.end());
  const std::size_t count = samples.size();
  const std::size_t outside = samples_outside(count);
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[outside], samples[count - 1 - outside], count};
}

Estimate speedup(const std::vector<double>& before, const std::vector<double>& after) {
  if (before.size() != after.size()) throw std::invalid_argument("a speed-up needs samples in pairs");
  std::vector<double> ratios(before.size());
  std::transform(before.begin(), before.end(), after.begin(), ratios.begin(), std::divides<>());
  return estimate(std::move(ratios));
}

}  // namespace autotune::runtime

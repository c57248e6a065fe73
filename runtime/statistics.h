// What a set of timing samples shows. Knows no CUDA.
#pragma once

#include <cstddef>
#include <vector>

namespace autotune::runtime {

// A median with its 95% confidence interval. The interval comes from order statistics, so it assumes no distribution
// and a few slow samples do not move it. With under nine samples it is their whole range.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;
  std::size_t samples = 0;
};

// Throws std::invalid_argument if there are no samples.
Estimate estimate(std::vector<double> samples);

// How many times faster `after` is, from times taken in turns. Each ratio is of two neighbours in time, so a drift
// of the GPU's clock cancels.
Estimate speedup(const std::vector<double>& before, const std::vector<double>& after);

}  // namespace autotune::runtime

#include "tuner/measure/cache_state.h"

#include "runtime/statistics.h"

namespace autotune::tuner {
namespace {

// Times within this share of each other say nothing about the cache.
constexpr double kAlike = 0.95;

// What a warm cache can save is lost in the time of a longer kernel.
constexpr double kLongestMicroseconds = 20e3;

}  // namespace

bool is_warm_in_program(Gpu& gpu, const Binary& original, double program_microseconds) {
  if (program_microseconds > kLongestMicroseconds) return false;
  const auto time_with = [&](bool warm_l2) {
    const SamplePlan plan{.least_rounds = 3, .most_rounds = 9, .seconds = 0.02, .warm_l2 = warm_l2};
    return runtime::estimate(gpu.time({original}, plan).front()).median;
  };
  const double cold = time_with(false);
  if (program_microseconds > kAlike * cold) return false;
  const double warm = time_with(true);
  return warm < kAlike * cold && 2 * program_microseconds < warm + cold;
}

}  // namespace autotune::tuner

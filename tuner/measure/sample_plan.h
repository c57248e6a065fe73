// How many times to take of a kernel. Knows no CUDA.
#pragma once

#include <algorithm>
#include <vector>

namespace autotune::tuner {

// Microseconds, for each kernel and then for each round.
using Samples = std::vector<std::vector<double>>;

// A round times each kernel once. Rounds past the least number are taken while `seconds` have not passed.
struct SamplePlan {
  int least_rounds = 0;
  int most_rounds = 0;
  double seconds = 0;
  bool warm_l2 = false;

  // For screening one kernel, the best time so far; or else 0. Few samples then do for one that is clearly slower, or
  // whose samples agree.
  double to_beat = 0;

  // Each sample directly follows an untimed run, as in a program's loop. L2 is then warm, and the inputs are what that
  // run left.
  bool is_repeated = false;

  // Whether the run on which a long kernel was verified shows well enough that it has lost.
  bool is_met_by_rough(double microseconds) const {
    constexpr double kLong = 10e3;
    return to_beat >= kLong && microseconds > 1.25 * to_beat + kLong / 2;
  }

  bool is_met(const Samples& samples, double elapsed_seconds) const {
    const int rounds = static_cast<int>(samples.front().size());
    if (rounds >= most_rounds || (rounds >= least_rounds && elapsed_seconds > seconds)) return true;
    // The times of a long kernel hardly scatter.
    constexpr int kFewRounds = 6;
    constexpr double kLongSeconds = 2;
    if (rounds >= kFewRounds && elapsed_seconds > seconds + kLongSeconds) return true;
    if (rounds == 0 || to_beat == 0) return false;

    constexpr double kClearlySlower = 1.1;
    constexpr double kAgreement = 1.003;
    // A stall can lengthen any one sample, but hardly by a millisecond.
    constexpr double kLongestStall = 1000;
    const auto [least, most] = std::ranges::minmax(samples.front());
    if (least - (rounds == 1 ? kLongestStall : 0) > kClearlySlower * to_beat) return true;
    return rounds >= (least > kLongestStall ? 2 : least_rounds) && most <= kAgreement * least;
  }
};

}  // namespace autotune::tuner

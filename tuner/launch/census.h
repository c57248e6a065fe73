// Which of a program's many launches stand for them all. Knows no CUDA.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace autotune::tuner {

struct TimedLaunch {
  std::size_t number = 0;  // from 1
  std::uint64_t kind = 0;  // a hash of its grid, block, shared bytes and integer arguments
  double microseconds = 0;
  double threads = 0;
};

// The numbers of the launches to capture: first the one to tune on, then the first, a middle one and the last, without
// repeats. Half of all the time goes to launches at least as long as the one to tune on. Where all are alike, the first
// stands for them. A middle or last one whose kind is there already gives way to another kind that takes much time.
std::vector<std::size_t> choose_launches(const std::vector<TimedLaunch>& census);

}  // namespace autotune::tuner

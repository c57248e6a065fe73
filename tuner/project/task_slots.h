// How many tasks run side by side. A task keeps the cores busy while it searches. After that it mostly waits, for one
// compiler or for its turn at the GPU, so the next one need not wait for its end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "tuner/system/clock.h"

namespace autotune::tuner {

class TaskSlots {
 public:
  // `at_once` is the user's number, or zero.
  TaskSlots(std::size_t at_once, std::size_t cores, Seconds budget)
      : searching_(at_once > 0             ? at_once
                   : cores >= kCoresForTwo ? 2
                                           : 1),
        in_all_(at_once == 0 && cores >= kCoresForTwo ? 2 * searching_ : searching_),
        search_ends_(budget + kBuildTime) {}

  // For one more, beside tasks that have run for this long.
  bool has_room(std::span<const Seconds> ages) const {
    const auto searches = std::ranges::count_if(ages, [&](Seconds age) { return age < search_ends_; });
    return ages.size() < in_all_ && static_cast<std::size_t>(searches) < searching_;
  }

 private:
  static constexpr std::size_t kCoresForTwo = 8;
  static constexpr Seconds kBuildTime{5};

  std::size_t searching_;
  std::size_t in_all_;
  Seconds search_ends_;
};

}  // namespace autotune::tuner

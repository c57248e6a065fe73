#include "tuner/launch/census.h"

#include <algorithm>
#include <functional>

namespace autotune::tuner {
namespace {

// Launches of one kind whose times differ by less do the same work.
constexpr double kAlike = 2;

// The time is counted from the longest launch down.
TimedLaunch where_half_the_time_ends(std::vector<TimedLaunch> census) {
  // The first also pays for loading code and for moving managed memory, which can make a small warm-up the longest.
  if (census.size() > 1) {
    const auto longest = std::ranges::max_element(census.begin() + 1, census.end(), {}, &TimedLaunch::microseconds);
    TimedLaunch& first = census.front();
    if (first.threads < longest->threads) {
      first.microseconds = std::min(first.microseconds, longest->microseconds * first.threads / longest->threads);
    }
  }
  double remaining = 0;
  for (const TimedLaunch& launch : census) remaining += launch.microseconds / 2;
  std::ranges::sort(census, std::greater<>(), &TimedLaunch::microseconds);
  for (const TimedLaunch& launch : census) {
    remaining -= launch.microseconds;
    if (remaining <= 0) return launch;
  }
  return census.back();
}

}  // namespace

std::vector<std::size_t> choose_launches(const std::vector<TimedLaunch>& census) {
  if (census.empty()) return {1};
  const TimedLaunch& first = census.front();
  const TimedLaunch heavy = where_half_the_time_ends(census);
  const bool first_will_do = heavy.kind == first.kind && heavy.microseconds < kAlike * first.microseconds;
  std::vector<std::size_t> chosen{first_will_do ? first.number : heavy.number};
  if (first_will_do && std::ranges::all_of(census, [&](const TimedLaunch& one) { return one.kind == first.kind; })) {
    return chosen;
  }
  for (const TimedLaunch& other : {first, census[census.size() / 2], census.back()}) {
    if (std::ranges::find(chosen, other.number) == chosen.end()) chosen.push_back(other.number);
  }
  return chosen;
}

}  // namespace autotune::tuner

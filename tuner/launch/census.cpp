#include "tuner/launch/census.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>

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

// A launch of the kind that takes the most time, apart from those that are known, if that is much.
std::optional<TimedLaunch> of_another_kind(const std::vector<TimedLaunch>& census,
                                           const std::set<std::uint64_t>& known) {
  constexpr double kLeastShare = 0.1;
  std::map<std::uint64_t, double> times;
  double whole = 0;
  for (const TimedLaunch& launch : census) {
    whole += launch.microseconds;
    if (!known.contains(launch.kind)) times[launch.kind] += launch.microseconds;
  }
  const auto most = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  if (most == times.end() || most->second < kLeastShare * whole) return std::nullopt;
  return *std::ranges::find(census, most->first, &TimedLaunch::kind);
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
  const std::vector<TimedLaunch> spaced{first, census[census.size() / 2], census.back()};
  std::set<std::uint64_t> wanted{heavy.kind};
  for (const TimedLaunch& launch : spaced) wanted.insert(launch.kind);
  for (std::set<std::uint64_t> kinds{heavy.kind}; TimedLaunch other : spaced) {
    if (!kinds.insert(other.kind).second && other.number != first.number) {
      other = of_another_kind(census, wanted).value_or(other);
      wanted.insert(other.kind);
    }
    if (std::ranges::find(chosen, other.number) == chosen.end()) chosen.push_back(other.number);
  }
  return chosen;
}

}  // namespace autotune::tuner
